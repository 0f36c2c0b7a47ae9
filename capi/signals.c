/* Gives the bus errors of this library's code to Go, and all others to the handler that it displaced. */

#ifdef _WIN32

void bl_remember_bus_handler(void) {}
void bl_guard_bus_errors(void) {}

#else

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ucontext.h>

#if defined(__linux__) && defined(__x86_64__)
#define INSTRUCTION(context) (context)->uc_mcontext.gregs[REG_RIP]
#elif defined(__linux__) && defined(__aarch64__)
#define INSTRUCTION(context) (context)->uc_mcontext.pc
#elif defined(__APPLE__) && defined(__x86_64__)
#define INSTRUCTION(context) (context)->uc_mcontext->__ss.__rip
#elif defined(__APPLE__) && defined(__aarch64__)
#define INSTRUCTION(context) (context)->uc_mcontext->__ss.__pc
#else
#define INSTRUCTION(context) bl_guard_bus_errors /* every fault counts as ours */
#endif

void bl_guard_bus_errors(void);

static struct sigaction go_handler, displaced;

static int is_ours(ucontext_t *context) {
    Dl_info there, here;
    return dladdr((void *)INSTRUCTION(context), &there) && dladdr((void *)bl_guard_bus_errors, &here) &&
           there.dli_fbase == here.dli_fbase;
}

static void route(int number, siginfo_t *info, void *context) {
    /* A crash reporter raises the signal again, and one that was turned off lets the fault
     * recur. Either comes back here, and then goes to Go, which ends the process. */
    static volatile int reporting;
    static void *volatile reported = &go_handler;
    if (reporting || reported == info->si_addr || is_ours(context) ||
        displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN) {
        go_handler.sa_sigaction(number, info, context);
        return;
    }
    reporting = 1;
    reported = info->si_addr;
    if (displaced.sa_flags & SA_SIGINFO) {
        displaced.sa_sigaction(number, info, context);
    } else {
        displaced.sa_handler(number);
    }
    reporting = 0;
}

void bl_remember_bus_handler(void) { sigaction(SIGBUS, NULL, &go_handler); }

void bl_guard_bus_errors(void) {
    static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
    struct sigaction now, guard = go_handler;
    guard.sa_sigaction = route;
    pthread_mutex_lock(&changing);
    sigaction(SIGBUS, NULL, &now);
    if (now.sa_sigaction != route && now.sa_sigaction != go_handler.sa_sigaction) {
        displaced = now;
        sigaction(SIGBUS, &guard, NULL);
    }
    pthread_mutex_unlock(&changing);
}

#endif
