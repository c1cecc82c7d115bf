# One non-recursive build. Each folder's Makemodule.am appends to these lists.
AM_CPPFLAGS = -include config.h -I$(top_srcdir) -I$(top_builddir)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -pthread
LDADD = common/libxspace.a

bin_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
dist_man_MANS =
dist_pkgdata_DATA =
BUILT_SOURCES =
EXTRA_DIST = LICENSE bootstrap common/README.md
CLEANFILES = $(BUILT_SOURCES)

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=. $(top_srcdir)/$*.proto

include common/Makemodule.am
include xspace-cat/Makemodule.am
include xkernels/Makemodule.am
include xopprof/Makemodule.am
include xhlo/Makemodule.am
include xstep/Makemodule.am
include man/Makemodule.am
include tests/Makemodule.am
