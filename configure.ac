AC_INIT([xspace-tools], [1.0.0])
AC_CONFIG_AUX_DIR([.aux])
AC_CONFIG_SRCDIR([common/capture/visitor.h])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_AWK
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_PROG_RANLIB
: "${ARFLAGS=cr}" "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR

AC_CHECK_TYPE([__int128], [],
  [AC_MSG_ERROR([exact sums need __int128: use GCC or Clang on a 64-bit machine])])

dnl XSPACE_LIBRARY(header, function, library, Debian package)
AC_DEFUN([XSPACE_LIBRARY], [
  xspace_found=yes
  AC_CHECK_HEADER([$1], [], [xspace_found=no])
  m4_ifnblank([$3], [AC_SEARCH_LIBS([$2], [$3], [], [xspace_found=no])])
  AS_IF([test $xspace_found = no],
    [AC_MSG_ERROR([$1 or its library is missing; on Debian and Ubuntu, install $4])])])

AC_SEARCH_LIBS([pthread_create], [pthread])
dnl A probe for a built-in function would fail under -Werror.
LIBS="-lm $LIBS"
XSPACE_LIBRARY([protobuf-c/protobuf-c.h], [protobuf_c_message_unpack], [protobuf-c],
  [libprotobuf-c-dev])
XSPACE_LIBRARY([zstd.h], [ZSTD_compressStream2], [zstd], [libzstd-dev])
XSPACE_LIBRARY([zlib.h], [inflate], [z], [zlib1g-dev])
XSPACE_LIBRARY([csv.h], [csv_parse], [csv], [libcsv-dev])
XSPACE_LIBRARY([xxhash.h], [], [], [libxxhash-dev])

dnl Snappy and HighwayHash are C++. Static archives come first, because loading the C++ runtime
dnl makes every program start about 60% slower.
AC_ARG_WITH([riegeli], [AS_HELP_STRING([--without-riegeli], [do not read Riegeli files])])
AS_IF([test "$with_riegeli" != no], [
  AC_MSG_CHECKING([for Brotli, Snappy and HighwayHash])
  xspace_found=no xspace_other_libs=$LIBS
  for xspace_libs in '-l:libsnappy.a -l:libhighwayhash.a -l:libstdc++.a -static-libgcc' \
      '-lsnappy -lhighwayhash'; do
    LIBS="-lbrotlidec $xspace_libs $xspace_other_libs"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[
#include <brotli/decode.h>
#include <highwayhash/c_bindings.h>
#include <snappy-c.h>]], [[
const uint64_t key[4] = {0};
return !BrotliDecoderVersion() || !HighwayHash64(key, "", 0) || !snappy_max_compressed_length(0);]])],
      [xspace_found=yes; break])
  done
  AC_MSG_RESULT([$xspace_found])
  xspace_advice='on Debian and Ubuntu, install libbrotli-dev libsnappy-dev libhighwayhash-dev'
  AS_CASE([$xspace_found,$with_riegeli],
    [yes,*], [AC_DEFINE([HAVE_RIEGELI], [1], [Define to 1 to read Riegeli files.])],
    [no,yes], [AC_MSG_ERROR([--with-riegeli lacks a library; $xspace_advice])],
    [LIBS=$xspace_other_libs
     AC_MSG_WARN([this build will not read Riegeli files; $xspace_advice])])
])

AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"],
  [AC_MSG_ERROR([protoc-c is missing; on Debian and Ubuntu, install protobuf-c-compiler])])

AC_CHECK_HEADER([cmocka.h], [], [xspace_missing=" libcmocka-dev"], [
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
])
for xspace_tool in bats python3 zstd parallel protoc:protobuf-compiler groff:groff-base; do
  command -v "${xspace_tool%:*}" >/dev/null || xspace_missing="$xspace_missing ${xspace_tool#*:}"
done
AS_IF([test -n "$xspace_missing"],
  [AC_MSG_WARN([for make check, on Debian and Ubuntu, install$xspace_missing])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
