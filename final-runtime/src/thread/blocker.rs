//! What a parked thread waits for, in a form that fits one atomic word.

/// Declares the kinds, and the words for each, from one list.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident => $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum BlockerKind { $($(#[$doc])* $kind,)* }

        impl BlockerKind {
            const ALL: &[Self] = &[$(Self::$kind,)*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$kind => $words,)* }
            }
        }
    };
}

kinds! {
    Park => "park",
    Sleep => "sleep",
    /// The target is the other thread's id.
    Join => "join",
    Scope => "scope",
    Compensator => "blocking call",
    /// The target is the descriptor.
    Read => "read",
    /// The target is the descriptor.
    Write => "write",
    /// The target is the address of the `RawMutex`.
    Mutex => "mutex",
    Condvar => "condvar",
    Send => "channel send",
    Recv => "channel receive",
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Blocker {
    pub(crate) kind: BlockerKind,
    /// Which one of that kind, or zero. Unless the kind says otherwise, an address.
    pub(crate) target: u64,
}

impl Blocker {
    pub(crate) const fn new(kind: BlockerKind, target: u64) -> Self {
        Self { kind, target }
    }

    #[inline]
    pub(crate) fn at<T: ?Sized>(kind: BlockerKind, target: &T) -> Self {
        let address = std::ptr::from_ref(target).cast::<()>().expose_provenance();
        Self::new(kind, address as u64)
    }

    /// User addresses fit 56 bits on every supported target.
    #[inline]
    pub(super) fn to_bits(self) -> u64 {
        self.target << 8 | self.kind as u64
    }

    pub(super) fn from_bits(bits: u64) -> Self {
        Self::new(BlockerKind::ALL[usize::from(bits as u8)], bits >> 8)
    }
}

impl From<BlockerKind> for Blocker {
    fn from(kind: BlockerKind) -> Self {
        Self::new(kind, 0)
    }
}
