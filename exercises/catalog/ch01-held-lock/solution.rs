//! A cache that loads what it lacks.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// Pages, by number.
#[derive(Default)]
pub struct Cache {
    pages: Mutex<HashMap<u32, Arc<String>>>,
}

impl Cache {
    /// The page for `key`, from `load` if the cache does not have it yet.
    pub fn get(&self, key: u32, load: impl FnOnce() -> String) -> Arc<String> {
        // FAULT
        if let Some(page) = self.pages.lock().unwrap().get(&key) {
            return page.clone();
        }
        // No guard is alive here. One on a suspended stack would keep the lock, and
        // the next caller would block the only OS thread that could release it.
        let page = Arc::new(load());
        // Others may have run meanwhile. The first page stored is everyone's.
        let mut pages = self.pages.lock().unwrap();
        pages.entry(key).or_insert(page).clone()
        //| let mut pages = self.pages.lock().unwrap();
        //| pages.entry(key).or_insert_with(|| Arc::new(load())).clone()
        // END
    }
}
