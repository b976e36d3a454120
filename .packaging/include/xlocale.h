/* Servers built against glibc before 2.26, as conda-forge's are, include this removed header. */
#include <locale.h>
