#include <jemalloc/jemalloc.h>

// Huge pages: with small ones, page faults are a fifth of the time on a large graph. MALLOC_CONF wins over
// this.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): jemalloc declares it so.
const char* malloc_conf = "thp:always";
