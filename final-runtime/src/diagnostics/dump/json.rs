//! A dump for tools.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::Dump;
use crate::ThreadId;
use crate::diagnostics::Backtrace;

impl Dump {
    /// The dump as one JSON object. Threads with the same backtrace share it, by its
    /// index. What does not apply is `null`.
    ///
    /// ```json
    /// {"threads": [{"id": 7, "name": "reader", "state": "parked", "age_ms": 1500,
    ///               "spawned_at": "src/main.rs:9:5", "parent": 1, "carrier": 0,
    ///               "waiting": {"on": "mutex", "target": "0x7f00", "thread": 8, "ms": 900},
    ///               "backtrace": 0}],
    ///  "backtraces": [[{"function": "app::read", "file": "src/main.rs", "line": 20}]],
    ///  "scopes": [{"name": "search", "policy": "all", "opened_at": "src/main.rs:8:5",
    ///              "owner": 1, "threads": [7, 8]}],
    ///  "cycles": [[7, 8]]}
    /// ```
    pub fn to_json(&self) -> String {
        let number = |id: &ThreadId| id.as_u64();
        let millis = |duration: Duration| duration.as_millis() as u64;
        let (mut backtraces, mut indices) = (Vec::new(), HashMap::new());
        let mut index_of = |backtrace: &Backtrace| {
            *indices.entry(backtrace.identity()).or_insert_with(|| {
                backtraces.push(frames(backtrace));
                backtraces.len() - 1
            })
        };
        // Each thread becomes text at once: a tree of values for them all would be large.
        let threads = self.threads.iter().map(|thread| {
            let waiting = thread.waiting.as_ref().map(|waiting| {
                json!({
                    "on": waiting.on,
                    "target": waiting.target,
                    "thread": waiting.thread.as_ref().map(number),
                    "ms": millis(waiting.duration),
                })
            });
            let thread = json!({
                "id": thread.id.as_u64(),
                "name": thread.name,
                "state": thread.state.name(),
                "age_ms": millis(thread.age),
                "spawned_at": thread.spawned_at.to_string(),
                "parent": thread.parent.as_ref().map(number),
                "carrier": thread.carrier,
                "waiting": waiting,
                "backtrace": thread.backtrace.as_ref().map(&mut index_of),
            });
            thread.to_string()
        });
        let threads = threads.collect::<Vec<_>>().join(",\n");
        let ids = |cycle: &Vec<ThreadId>| Value::from_iter(cycle.iter().map(number));
        let (backtraces, cycles) = (
            Value::from(backtraces),
            Value::from_iter(self.cycles.iter().map(ids)),
        );
        let scopes = Value::from_iter(self.scopes.iter().map(|scope| {
            json!({
                "name": scope.name,
                "policy": scope.policy,
                "opened_at": scope.opened_at.to_string(),
                "owner": scope.owner.as_u64(),
                "threads": Value::from_iter(scope.threads.iter().map(number)),
            })
        }));
        format!(
            "{{\"threads\":[\n{threads}\n],\"backtraces\":{backtraces},\
             \"scopes\":{scopes},\"cycles\":{cycles}}}"
        )
    }
}

fn frames(backtrace: &Backtrace) -> Value {
    Value::from_iter(backtrace.frames().iter().map(|frame| {
        let file = frame.file.as_ref().map(|file| file.to_string_lossy());
        json!({"function": frame.function, "file": file, "line": frame.line})
    }))
}
