//! Signal handlers, which run on a stack of their own: a virtual thread's may be full.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

use super::check;

/// Linux reports a touched guard as the first of these, and macOS as the second.
const FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

type InfoHandler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

struct FaultHook {
    inspect: fn(usize),
    previous: [libc::sigaction; 2],
}

static FAULT_HOOK: OnceLock<FaultHook> = OnceLock::new();

/// Shows the address of every memory fault to `inspect`, which runs in a signal
/// handler. If it returns, the fault goes to the handler that was there before.
/// Only the first call has an effect.
pub(crate) fn hook_faults(inspect: fn(usize)) {
    FAULT_HOOK.get_or_init(|| FaultHook {
        inspect,
        previous: FAULTS
            .map(|signal| set_handler(signal, on_fault).expect("fault signals can be caught")),
    });
}

/// Installs `handler` and returns the action that it replaces.
fn set_handler(signal: c_int, handler: InfoHandler) -> io::Result<libc::sigaction> {
    // SAFETY: all zeroes is a valid `sigaction`, with an empty mask. Both
    // pointers are to live locals, and `handler` has `SA_SIGINFO`'s signature.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = mem::zeroed();
        action.sa_sigaction = handler as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        check(libc::sigaction(signal, &action, &mut previous))?;
        Ok(previous)
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // While the hook is still being installed, returning repeats the fault.
    let Some(hook) = FAULT_HOOK.get() else { return };
    // SAFETY: the kernel passes a valid `siginfo_t` to an `SA_SIGINFO` handler.
    (hook.inspect)(unsafe { (*info).si_addr() }.addr());

    let previous = &hook.previous[usize::from(signal != FAULTS[0])];
    if !pass_on(previous, signal, info, context) {
        // SAFETY: `previous` came from the kernel, and both calls are signal-safe.
        unsafe {
            libc::sigaction(signal, previous, ptr::null_mut());
            libc::raise(signal);
        }
    }
}

/// Calls the handler of `action`. Returns `false` if it has none.
fn pass_on(
    action: &libc::sigaction,
    signal: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
) -> bool {
    let handler = action.sa_sigaction;
    if handler == libc::SIG_DFL || handler == libc::SIG_IGN {
        return false;
    }
    // SAFETY: `action` came from the kernel, so its handler is a function with the
    // signature that its flags name.
    unsafe {
        match action.sa_flags & libc::SA_SIGINFO {
            0 => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
            _ => mem::transmute::<usize, InfoHandler>(handler)(signal, info, context),
        }
    }
    true
}

/// The signal that [`OsThread::interrupt`](super::os_thread::OsThread::interrupt)
/// sends. Programs ignore it by default, and expect it to come for no reason.
pub(super) const INTERRUPT: c_int = libc::SIGURG;

/// Is given the address of the instruction that was interrupted.
type Respond = fn(usize);

static INTERRUPT_HOOK: OnceLock<(Respond, libc::sigaction)> = OnceLock::new();

/// Makes an interrupted OS thread call `respond`, in a signal handler, and then the
/// handler that was there before. Only the first call has an effect.
pub(crate) fn hook_interrupts(respond: Respond) {
    let install = || set_handler(INTERRUPT, on_interrupt).expect("SIGURG can be caught");
    INTERRUPT_HOOK.get_or_init(|| (respond, install()));
}

extern "C" fn on_interrupt(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    if let Some((respond, previous)) = INTERRUPT_HOOK.get() {
        let interrupted_code_saw = errno::errno();
        // SAFETY: the kernel passed `context` to this handler.
        respond(unsafe { program_counter(context.cast()) });
        pass_on(previous, signal, info, context);
        errno::set_errno(interrupted_code_saw);
    }
}

/// # Safety
/// `context` was passed to a signal handler that is still running.
unsafe fn program_counter(context: *const libc::ucontext_t) -> usize {
    // SAFETY: the caller's promise covers the context and what it points to.
    unsafe {
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        let counter = (*context).uc_mcontext.gregs[libc::REG_RIP as usize];
        #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
        let counter = (*context).uc_mcontext.pc;
        #[cfg(all(target_os = "macos", target_arch = "x86_64"))]
        let counter = (*(*context).uc_mcontext).__ss.__rip;
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))]
        let counter = (*(*context).uc_mcontext).__ss.__pc;
        counter as usize
    }
}
