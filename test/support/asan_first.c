/*
 * Preloaded by `make sanitize` to start AddressSanitizer before any other library's constructor.
 * Left to start at the first malloc, it does so inside p11-kit's newlocale(), and corrupts glibc's
 * locale lock, on which the server then hangs.
 */
extern void __asan_init(void);

__attribute__((constructor)) static void
StartSanitizer(void)
{
	__asan_init();
}
