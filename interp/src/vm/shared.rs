//! SHARED variables and the locks of BEGIN ATOMIC.
//!
//! All SHARED variables live in one tree, which is locked for one instruction at a time. So no interleaving of
//! threads can damage it, and ATOMIC is only needed to keep several statements together.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use esql_runtime::Result;
use esql_runtime::tree::{NodeId, Reference, Tree};
use foldhash::{HashMap, HashSet};

use super::{Cursor, Vm};
use crate::bytecode::{ChunkId, FieldReg};

/// What the threads of one flow have in common.
pub struct Shared {
    tree: std::sync::LazyLock<Mutex<Tree>>,
    variables: Mutex<HashMap<ChunkId, Reference>>,
    locks: Mutex<Locks>,
    unlocked: Condvar,
}

#[derive(Default)]
struct Locks {
    taken: HashSet<Arc<str>>,
    waiting: usize,
}

/// One thread's side of `Shared`.
#[derive(Default)]
pub(super) struct LockOwner {
    /// A name is here once for each block that holds it.
    held: Vec<Arc<str>>,
    /// Fields that this thread has detached from SHARED variables.
    pub detached: Vec<Reference>,
}

impl LockOwner {
    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }
}

impl Default for Shared {
    fn default() -> Self {
        let tree = std::sync::LazyLock::new((|| Mutex::new(Tree::shared())) as fn() -> _);
        Self { tree, variables: Mutex::default(), locks: Mutex::default(), unlocked: Condvar::new() }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    #[inline(never)]
    pub(super) fn tree(&self) -> MutexGuard<'_, Tree> {
        locked(&self.tree)
    }

    /// For a machine whose program has been compiled again, which numbers the variables anew.
    pub(super) fn forget_variables(&self) {
        locked(&self.variables).clear();
    }

    pub(super) fn lock(&self, name: &Arc<str>, owner: &mut LockOwner) {
        if !owner.held.contains(name) {
            let mut locks = locked(&self.locks);
            while !locks.taken.insert(name.clone()) {
                locks.waiting += 1;
                locks = self.unlocked.wait(locks).unwrap_or_else(PoisonError::into_inner);
                locks.waiting -= 1;
            }
        }
        owner.held.push(name.clone());
    }

    pub(super) fn unlock(&self, name: &Arc<str>, owner: &mut LockOwner) {
        owner.held.pop();
        if !owner.held.contains(name) {
            let mut locks = locked(&self.locks);
            locks.taken.remove(name);
            // Waking is a system call even when nothing waits.
            if locks.waiting > 0 {
                self.unlocked.notify_all();
            }
        }
    }
}

impl Vm {
    pub(super) fn find_shared(&mut self, dst: FieldReg, variable: ChunkId) -> bool {
        let found = locked(&self.shared.variables).get(&variable).copied();
        found.inspect(|&field| self.set_cursor(dst, Cursor { field, shared: true, moved: true })).is_some()
    }

    pub(super) fn share(&mut self, field: FieldReg, variable: ChunkId) -> Result<()> {
        let shared = self.bring(self.cursor(field), true)?.unwrap_or_default();
        locked(&self.shared.variables).insert(variable, shared.field);
        self.set_cursor(field, shared);
        Ok(())
    }

    /// The field itself if it is in the tree asked for, and otherwise a loose copy of it there.
    pub(super) fn bring(&mut self, cursor: Cursor, to_shared: bool) -> Result<Option<Cursor>> {
        if cursor.shared == to_shared {
            return Ok(Some(cursor));
        }
        let shared = &mut *self.shared.tree();
        let (from, to) = if to_shared { (&mut self.tree, shared) } else { (shared, &mut self.tree) };
        from.resolve(cursor.field)
            .map(|field| to.import(from, field).map(|copy| Cursor::at(to, copy, to_shared)))
            .transpose()
    }

    /// Runs `action` on two fields in the tree of the first. The second is a passing copy if its tree is the other.
    #[inline(always)]
    pub(super) fn with_both(
        &mut self,
        first: Cursor,
        second: Cursor,
        action: impl FnOnce(&mut Tree, NodeId, NodeId) -> Result<()>,
    ) -> Result<()> {
        let is_copy = first.shared != second.shared;
        let second = if is_copy { self.bring(second, first.shared)?.unwrap_or_default() } else { second };
        let outcome = self.with_field(first, |tree, first| {
            tree.resolve(second.field).map_or(Ok(()), |second| action(tree, first, second))
        });
        if is_copy {
            self.discard(second);
        }
        outcome.map(drop)
    }

    fn discard(&mut self, loose: Cursor) {
        _ = self.with_field(loose, |tree, field| {
            if tree.parent(field).is_none() {
                tree.free_loose(field);
            }
            Ok(())
        });
    }

    /// Nothing collects the shared tree, so what a module detached from it and left loose is freed when it ends.
    #[inline]
    pub(super) fn free_detached_shared(&mut self) {
        if self.cursors.is_empty() {
            while let Some(field) = self.locks.detached.pop() {
                self.discard(Cursor { field, shared: true, moved: false });
            }
            if let Some(tree) = std::sync::LazyLock::get(&self.shared.tree) {
                locked(tree).forget_unused_names();
            }
        }
    }
}
