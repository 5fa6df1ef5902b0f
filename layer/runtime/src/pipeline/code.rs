//! SPIR-V that is kept once, however many modules have it. DXVK makes new modules for each pipeline.

use std::hash::BuildHasher;
use std::sync::{Arc, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};
use vkmend_vk::Lock;

/// The code of one device, by hash.
#[derive(Default)]
pub struct SharedCode(Lock<FxHashMap<u64, Weak<Code>>>);

pub struct Code {
    pub words: Box<[u32]>,
    hash: u64,
    shared: Arc<SharedCode>,
}

impl SharedCode {
    pub fn keep(self: &Arc<Self>, words: &[u32]) -> Arc<Code> {
        let hash = FxBuildHasher.hash_one(words);
        let known = self.0.lock().get(&hash).and_then(Weak::upgrade);
        known.filter(|code| *code.words == *words).unwrap_or_else(|| {
            let code = Arc::new(Code { words: words.into(), hash, shared: self.clone() });
            self.0.lock().insert(hash, Arc::downgrade(&code));
            code
        })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        let mut all = self.shared.0.lock();
        // Other code with this hash may have taken its place.
        if all.get(&self.hash).is_some_and(|code| code.strong_count() == 0) {
            all.remove(&self.hash);
        }
    }
}
