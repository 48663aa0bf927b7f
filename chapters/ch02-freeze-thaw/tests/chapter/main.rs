//! Chapter 2's tests, and chapter 1's on pooled stacks.

use ch01_continuations::Continuation;
use ch02_freeze_thaw::Stack;

mod compact;
#[path = "../../../ch01-continuations/tests/chapter/continuations.rs"]
mod continuations;
mod stacks;

fn continuation(body: impl FnOnce() + 'static) -> Continuation<Stack> {
    Continuation::with_stack(Stack::take().unwrap(), body)
}
