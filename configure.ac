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
XSPACE_LIBRARY([brotli/decode.h], [BrotliDecoderDecompressStream], [brotlidec], [libbrotli-dev])
XSPACE_LIBRARY([csv.h], [csv_parse], [csv], [libcsv-dev])
XSPACE_LIBRARY([xxhash.h], [], [], [libxxhash-dev])
dnl These two are loaded when a file needs them.
AC_SEARCH_LIBS([dlopen], [dl])
XSPACE_LIBRARY([snappy-c.h], [], [], [libsnappy-dev])
XSPACE_LIBRARY([highwayhash/c_bindings.h], [], [], [libhighwayhash-dev])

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
