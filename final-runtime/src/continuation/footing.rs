//! The stack that a continuation stands on.

use std::ops::Deref;
use std::sync::Arc;

use corosensei::stack::StackPointer;

use crate::stack::Stack;

pub(crate) enum Footing {
    Own(Stack),
    /// A run stack; see [`super::Freezer`].
    Shared(Arc<Stack>),
}

impl Deref for Footing {
    type Target = Stack;

    #[inline]
    fn deref(&self) -> &Stack {
        match self {
            Self::Own(stack) => stack,
            Self::Shared(stack) => stack,
        }
    }
}

/// All that corosensei needs of a stack. It would keep a whole one to itself.
pub(super) struct Top(StackPointer);

impl Top {
    /// # Safety
    /// The stack outlives the coroutine that is given this, and holds that coroutine's
    /// frames whenever it runs.
    #[inline]
    pub(super) unsafe fn of(stack: &Stack) -> Self {
        Self(corosensei::stack::Stack::base(stack))
    }
}

// SAFETY: it is the base of a `Stack`, which is aligned, guarded and large enough, and
// which `Top::of`'s caller keeps alive.
unsafe impl corosensei::stack::Stack for Top {
    #[inline]
    fn base(&self) -> StackPointer {
        self.0
    }

    /// On Unix the limit serves only corosensei's trap handler and sanitizer support.
    fn limit(&self) -> StackPointer {
        self.0
    }
}
