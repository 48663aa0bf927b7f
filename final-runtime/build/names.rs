//! The functions of libc that the library defines again. A name that is missing here, or that the
//! library does not define, is an error when a program is linked.

/// Thread-local blocks need these. They are defined in `src/rt/tls/glibc`.
pub(crate) const FOR_BLOCKS: &str = "
    __cxa_thread_atexit_impl __gmon_start__ dl_iterate_phdr exit flockfile ftrylockfile funlockfile
    inet_ntoa mtx_lock mtx_timedlock mtx_trylock mtx_unlock pthread_getattr_np pthread_getname_np
    pthread_getspecific pthread_key_create pthread_key_delete pthread_mutex_clocklock
    pthread_mutex_lock pthread_mutex_timedlock pthread_mutex_trylock pthread_mutex_unlock
    pthread_once pthread_rwlock_clockrdlock pthread_rwlock_clockwrlock pthread_rwlock_rdlock
    pthread_rwlock_timedrdlock pthread_rwlock_timedwrlock pthread_rwlock_tryrdlock
    pthread_rwlock_trywrlock pthread_rwlock_unlock pthread_rwlock_wrlock pthread_setname_np
    pthread_setspecific pthread_sigmask pthread_spin_lock pthread_spin_trylock pthread_spin_unlock
    sigprocmask tss_create tss_delete tss_get tss_set
";

/// They need these too, but only for the program's own calls. Shared libraries still call libc's.
pub(crate) const HIDDEN: &str = "dlerror dlopen";

/// These are defined in `src/intercept`.
pub(crate) const FOR_INTERCEPT: &str = "
    __cxa_guard_abort __cxa_guard_acquire __cxa_guard_release __longjmp_chk __poll_chk __ppoll_chk
    __read_chk __recv_chk __recvfrom_chk __sysv_signal accept accept4 bind clock_gettime
    clock_nanosleep close connect dup dup2 dup3 epoll_pwait epoll_pwait2 epoll_wait fcntl fcntl64
    fdatasync flock fsync getaddrinfo gethostbyaddr_r gethostbyname2_r gethostbyname_r getnameinfo
    ioctl longjmp nanosleep poll ppoll pselect pthread_cancel pthread_create pthread_detach
    pthread_exit pthread_join pthread_timedjoin_np pthread_tryjoin_np read readv recv recvfrom
    recvmmsg recvmsg sched_yield select send sendfile sendfile64 sendmmsg sendmsg sendto setsockopt
    sigaction siglongjmp signal sigset sleep socket splice syscall usleep wait wait3 wait4 waitid
    waitpid write writev
";
