//! A table keyed by id whose size follows the module, never the id bound that the module claims.

use std::collections::BTreeMap;

use super::Id;

/// A value for each id, `T::default()` until it is set. It allocates only when something is set.
#[derive(Clone, Debug)]
pub struct IdMap<T> {
    dense: Vec<T>,
    /// Ids below this go in `dense`. Compilers number ids from 1 with few gaps, so most do.
    dense_limit: usize,
    sparse: BTreeMap<Id, T>,
}

impl<T: Copy + Default> IdMap<T> {
    /// An empty table for the ids of the module in `words`.
    pub fn new(words: &[u32]) -> Self {
        let bound = words.get(3).map_or(0, |&bound| bound as usize);
        IdMap {
            dense: Vec::new(),
            dense_limit: bound.min(words.len() / 2),
            sparse: BTreeMap::new(),
        }
    }

    /// The value for `id`.
    #[inline]
    pub fn get(&self, id: Id) -> T {
        match self.dense.get(id as usize) {
            Some(&value) => value,
            None if self.sparse.is_empty() => T::default(),
            None => self.get_elsewhere(id),
        }
    }

    #[cold]
    fn get_elsewhere(&self, id: Id) -> T {
        self.sparse.get(&id).copied().unwrap_or_default()
    }

    /// Sets the value for `id`, and returns the one it had.
    #[inline]
    pub fn set(&mut self, id: Id, value: T) -> T {
        match self.dense.get_mut(id as usize) {
            Some(slot) => std::mem::replace(slot, value),
            None => self.set_elsewhere(id, value),
        }
    }

    #[cold]
    fn set_elsewhere(&mut self, id: Id, value: T) -> T {
        if (id as usize) < self.dense_limit {
            self.dense = vec![T::default(); self.dense_limit];
            std::mem::replace(&mut self.dense[id as usize], value)
        } else {
            self.sparse.insert(id, value).unwrap_or_default()
        }
    }

    /// Whether any of `words`, taken as an id, has a value. Most instructions fail this test, which
    /// is quicker than telling their ids from their literals.
    #[inline]
    pub fn has_any(&self, words: &[u32]) -> bool
    where
        T: PartialEq,
    {
        !self.is_empty() && words.iter().any(|&word| self.get(word) != T::default())
    }

    /// Whether nothing was ever set.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.dense.is_empty() && self.sparse.is_empty()
    }
}
