//! With the `tracing` feature.

use tracing::Span;

use crate::panics::contain;

/// The end of the search, with a subscriber that goes on naming a span that was exited.
const MAX_DEPTH: usize = 4096;

/// The span in which a closure was handed to another thread.
pub(crate) struct Inherited(Span);

impl Inherited {
    #[inline(never)]
    pub(crate) fn capture() -> Self {
        Self(Span::current())
    }

    pub(crate) fn run<R>(self, f: impl FnOnce() -> R) -> R {
        self.0.in_scope(f)
    }
}

/// The spans of a thread that is not mounted, the innermost first.
#[derive(Default)]
pub(crate) struct Shelved(Vec<Span>);

impl Shelved {
    #[inline]
    pub(crate) fn enter_all(&mut self) {
        while let Some(span) = self.0.pop() {
            contain(move || {
                span.with_subscriber(|(id, subscriber)| subscriber.enter(id));
            });
        }
    }

    #[inline]
    pub(crate) fn exit_all(&mut self) {
        contain(|| {
            // A subscriber shows only the innermost span, so they are peeled off.
            while self.0.len() < MAX_DEPTH {
                let span = Span::current();
                match span.with_subscriber(|(id, subscriber)| subscriber.exit(id)) {
                    Some(()) => self.0.push(span),
                    None => break,
                }
            }
        });
    }
}

/// A thread can end inside a span whose guard it leaked, and a carrier then closes it.
impl Drop for Shelved {
    fn drop(&mut self) {
        contain(|| self.0.clear());
    }
}
