use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use ch01_continuations::{Continuation, Status, suspend};

use super::exercise::Cache;

/// A continuation that gets one page, with a `load` that suspends once.
struct Caller {
    name: &'static str,
    continuation: Continuation,
    page: Rc<OnceCell<Arc<String>>>,
}

impl Caller {
    /// Runs it as far as the middle of its `load`.
    fn start(name: &'static str, cache: &Rc<Cache>, key: u32) -> Self {
        let page = Rc::new(OnceCell::new());
        let (cache, result) = (cache.clone(), page.clone());
        let mut continuation = Continuation::new(move || {
            let load = || {
                support::waiting(name, "its next turn, suspended in `load`", suspend);
                format!("loaded by {name}")
            };
            result.get_or_init(|| cache.get(key, load));
        });
        let status = support::waiting(name, "`get` to call `load`", || continuation.resume());
        assert_eq!(status, Status::Suspended, "{name} never called `load`");
        Self {
            name,
            continuation,
            page,
        }
    }

    fn finish(mut self) -> Arc<String> {
        let resume = || self.continuation.resume();
        let status = support::waiting(self.name, "`get` to return", resume);
        assert_eq!(status, Status::Finished, "{} is held up", self.name);
        self.page.get().unwrap().clone()
    }
}

mod behaviour {
    use super::*;

    #[test]
    fn a_page_is_loaded_once() {
        let cache = Cache::default();
        assert_eq!(*cache.get(1, || "one".into()), "one");
        assert_eq!(*cache.get(1, || panic!("loaded a second time")), "one");
    }

    #[test]
    fn a_suspended_load_holds_nobody_up() {
        let cache = Rc::default();
        let first = Caller::start("first", &cache, 1);
        let second = Caller::start("second", &cache, 2);
        assert_eq!(*second.finish(), "loaded by second");
        assert_eq!(*first.finish(), "loaded by first");
    }
}

mod edge {
    use support::panics;

    use super::*;

    #[test]
    fn overlapping_callers_agree_on_the_page() {
        let cache = Rc::default();
        let slow = Caller::start("slow", &cache, 1);
        let quick = Caller::start("quick", &cache, 1).finish();
        let slow = slow.finish();
        assert!(Arc::ptr_eq(&quick, &slow), "{quick:?} is not {slow:?}");
        let later = cache.get(1, || panic!("loaded a third time"));
        assert!(Arc::ptr_eq(&quick, &later), "the page was replaced");
    }

    #[test]
    fn a_load_may_use_the_cache() {
        let cache = Cache::default();
        let inner = || support::waiting("`load`", "an inner `get`", || cache.get(2, || "b".into()));
        assert_eq!(*cache.get(1, || format!("a{}", inner())), "ab");
    }

    #[test]
    fn a_load_that_panics_does_no_harm() {
        let cache = Cache::default();
        let failed = || cache.get(1, || panic!("a failed load, which this test expects"));
        assert!(panics(failed));
        assert_eq!(*cache.get(1, || "retried".into()), "retried");
    }
}
