//! The tree of scopes in a dump: a thread owns scopes, and a scope has threads.

use std::collections::HashMap;
use std::fmt;
use std::panic::Location;

use super::Dump;
use super::text::Quoted;
use crate::ThreadId;
use crate::rt::task::TaskRef;

/// A [`scope`](crate::scope) or [`TaskScope`](crate::TaskScope) in a [`Dump`].
///
/// ```
/// use final_runtime as vt;
///
/// let search = vt::TaskScope::new().name("search");
/// let dump = search.all(|tasks| tasks.spawn(|| Ok::<_, ()>(vt::dump()))).unwrap();
/// assert_eq!(dump.scopes[0].name.as_deref(), Some("search"));
/// assert_eq!(dump.scopes[0].owner, vt::current().id());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScopeInfo {
    /// Its name.
    pub name: Option<String>,
    /// `"plain"`, `"all"`, `"first success"` or `"completion order"`.
    pub policy: &'static str,
    /// Where it was opened.
    pub opened_at: &'static Location<'static>,
    /// The thread that opened it, which may be an OS thread.
    pub owner: ThreadId,
    /// Its live threads.
    pub threads: Vec<ThreadId>,
}

/// The scopes that `tasks` are in.
pub(super) fn find<'a>(tasks: impl Iterator<Item = &'a TaskRef>) -> Vec<ScopeInfo> {
    let (mut scopes, mut indices) = (Vec::new(), HashMap::new());
    for task in tasks {
        let Some(scope) = task.job().group() else {
            continue;
        };
        let label = &scope.label;
        let index = *indices.entry(std::ptr::from_ref(scope)).or_insert_with(|| {
            scopes.push(ScopeInfo {
                name: label.name.clone(),
                policy: label.policy,
                opened_at: label.opened_at,
                owner: label.owner,
                threads: Vec::new(),
            });
            scopes.len() - 1
        });
        scopes[index].threads.push(task.metadata.id);
    }
    scopes
}

/// Deeper levels are indented no further, or a long chain's text would be quadratic.
const DEEPEST_INDENT: usize = 32;

enum Node<'a> {
    Scope(&'a ScopeInfo),
    Thread(ThreadId),
}

/// Writes each scope with its threads under it, and their scopes under them.
pub(super) fn write_tree(dump: &Dump, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut owned_by = HashMap::<_, Vec<_>>::new();
    for scope in &dump.scopes {
        owned_by.entry(scope.owner).or_default().push(scope);
    }
    let members = dump.scopes.iter().flat_map(|scope| &scope.threads);
    let members: std::collections::HashSet<_> = members.collect();
    let roots = dump.scopes.iter().rev();
    let roots = roots.filter(|scope| !members.contains(&scope.owner));
    let mut to_write: Vec<_> = roots.map(|scope| (1, Node::Scope(scope))).collect();
    let names = dump.threads.iter();
    let names: HashMap<_, _> = names
        .filter_map(|thread| Some((thread.id, thread.name.as_ref()?)))
        .collect();

    if !to_write.is_empty() {
        writeln!(f, "\nscopes:")?;
    }
    while let Some((depth, node)) = to_write.pop() {
        write!(f, "{:1$}", "", 2 * DEEPEST_INDENT.min(depth))?;
        match node {
            Node::Scope(scope) => {
                writeln!(f, "{scope}")?;
                let threads = scope.threads.iter().rev();
                to_write.extend(threads.map(|&id| (depth + 1, Node::Thread(id))));
            }
            Node::Thread(id) => {
                writeln!(f, "#{}{}", id.as_u64(), Quoted(names.get(&id).copied()))?;
                let scopes = owned_by.get(&id).into_iter().flatten().rev();
                to_write.extend(scopes.map(|scope| (depth + 1, Node::Scope(scope))));
            }
        }
    }
    Ok(())
}

/// One line, without the threads.
impl fmt::Display for ScopeInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scope{}", Quoted(self.name.as_ref()))?;
        let (policy, owner, at) = (self.policy, self.owner.as_u64(), self.opened_at);
        write!(f, " ({policy}) of #{owner}, opened at {at}")
    }
}
