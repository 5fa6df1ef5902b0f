//! What a user would otherwise build on, changing nothing.

use std::ffi::{c_int, c_void};

use libloading::Library;
use rspirv::binary::Assemble;
use vkmend_tests::paths;

/// `None` if rspirv refuses the module.
pub fn rspirv_round_trip(words: &[u32]) -> Option<Vec<u32>> {
    Some(rspirv::dr::load_words(words).ok()?.assemble())
}

type Handle = *mut c_void;

/// SPIRV-Tools' optimizer with no pass and with its validator off.
pub struct Optimizer {
    optimizer: Handle,
    options: Handle,
    run: unsafe extern "C" fn(Handle, *const u32, usize, *mut Handle, Handle) -> c_int,
    destroy_binary: unsafe extern "C" fn(Handle),
    _library: Library,
}

impl Optimizer {
    pub fn new() -> Self {
        const SPV_ENV_UNIVERSAL_1_6: c_int = 24;
        // SAFETY: the types are those of libspirv.h, and the library stays loaded with its pointers.
        unsafe {
            let library = Library::new(paths::tools().join("lib/libSPIRV-Tools-opt.so")).unwrap();
            let create =
                library.get::<unsafe extern "C" fn(c_int) -> Handle>(b"spvOptimizerCreate");
            let options = library
                .get::<unsafe extern "C" fn() -> Handle>(b"spvOptimizerOptionsCreate")
                .unwrap()();
            library
                .get::<unsafe extern "C" fn(Handle, bool)>(b"spvOptimizerOptionsSetRunValidator")
                .unwrap()(options, false);
            Optimizer {
                optimizer: create.unwrap()(SPV_ENV_UNIVERSAL_1_6),
                options,
                run: *library.get(b"spvOptimizerRun").unwrap(),
                destroy_binary: *library.get(b"spvBinaryDestroy").unwrap(),
                _library: library,
            }
        }
    }

    pub fn round_trip(&self, words: &[u32]) {
        let mut binary = std::ptr::null_mut();
        // SAFETY: the handles are alive, and the binary is destroyed once, after a run that made one.
        unsafe {
            assert_eq!(
                (self.run)(self.optimizer, words.as_ptr(), words.len(), &mut binary, self.options),
                0
            );
            (self.destroy_binary)(binary);
        }
    }
}
