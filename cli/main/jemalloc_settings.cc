#include <jemalloc/jemalloc.h>

// Huge pages: with small ones, page faults are a fifth of the time on a large graph. MALLOC_CONF wins over
// this.
const char* malloc_conf = "thp:always";
