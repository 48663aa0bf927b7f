//! Trait implementations and setters that many public types share, written once.

/// The setters of a builder that keeps std's builder in its field `inner`.
macro_rules! forward_setters {
    ($($(#[$doc:meta])* fn $name:ident$(<$($generic:ident: $bound:path),*>)?
       ($($arg:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        pub fn $name$(<$($generic: $bound),*>)?(&mut self $(, $arg: $type)*) -> &mut Self {
            self.inner.$name($($arg),*);
            self
        }
    )*};
}

/// The descriptor traits, for any type that converts to and from `$std`.
macro_rules! owns_descriptor {
    ($ours:ty, $std:ty, |$this:ident| $inner:expr) => {
        $crate::util::macros::shows_descriptor!($ours, |$this| $inner.as_fd());

        impl From<std::os::fd::OwnedFd> for $ours {
            fn from(fd: std::os::fd::OwnedFd) -> Self {
                <$std>::from(fd).into()
            }
        }

        impl From<$ours> for std::os::fd::OwnedFd {
            fn from(io: $ours) -> Self {
                <$std>::from(io).into()
            }
        }

        impl std::os::fd::IntoRawFd for $ours {
            fn into_raw_fd(self) -> std::os::fd::RawFd {
                <$std>::from(self).into_raw_fd()
            }
        }

        impl std::os::fd::FromRawFd for $ours {
            unsafe fn from_raw_fd(fd: std::os::fd::RawFd) -> Self {
                // SAFETY: the caller promises that `fd` is open, and gives it up.
                unsafe { std::os::fd::OwnedFd::from_raw_fd(fd) }.into()
            }
        }
    };
}

/// `AsFd` and `AsRawFd`, for any type.
macro_rules! shows_descriptor {
    ($ours:ty, |$this:ident| $fd:expr) => {
        impl std::os::fd::AsFd for $ours {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                let $this = self;
                $fd
            }
        }

        impl std::os::fd::AsRawFd for $ours {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsFd::as_fd(self).as_raw_fd()
            }
        }
    };
}

/// Lets any type that converts to a descriptor be a child's standard stream.
macro_rules! into_stdio {
    ($($ours:ty),*) => {$(
        impl From<$ours> for std::process::Stdio {
            fn from(io: $ours) -> Self {
                std::os::fd::OwnedFd::from(io).into()
            }
        }
    )*};
}

/// A `Debug` that shows only the name, for any types. A generic one has its lifetimes
/// first, and then its parameters in brackets: `Name<'_>[T]`.
macro_rules! opaque_debug {
    ($($name:ident$(<$($lifetime:lifetime),*>)?$([$($generic:ident),*])?),*) => {$(
        impl$(<$($generic),*>)? std::fmt::Debug for $name<$($($lifetime,)*)? $($($generic),*)?> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

/// `Debug` and `Display` for guards, which show the data that they lead to.
macro_rules! formats_as_target {
    ($($guard:ident),*) => {$(
        $crate::util::macros::formats_as_target!(Debug for $guard);
        $crate::util::macros::formats_as_target!(Display for $guard);
    )*};
    ($format:ident for $guard:ident) => {
        impl<T: ?Sized + std::fmt::$format> std::fmt::$format for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}

/// `Debug` for any types that keep std's value in their field `inner`.
macro_rules! forward_debug {
    ($($ours:ty),*) => {$(
        impl std::fmt::Debug for $ours {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }
    )*};
}

pub(crate) use {
    formats_as_target, forward_debug, forward_setters, into_stdio, opaque_debug, owns_descriptor,
    shows_descriptor,
};
