//! vkmend's use of the heap, apart from the test's, the driver's and the other layers'.
//!
//! The library reaches the C allocator through its table of imports. This swaps the entries there
//! for functions that count, so it measures the library as it was built, in any profile.

use std::ffi::{CStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::slice;
use std::sync::Once;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::paths;

/// Counted over all threads, since the first call of [`heap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heap {
    pub allocations: isize,
    /// Not freed yet.
    pub blocks: isize,
    /// Their size, as the allocator has rounded it.
    pub bytes: isize,
}

static ALLOCATIONS: AtomicIsize = AtomicIsize::new(0);
static BLOCKS: AtomicIsize = AtomicIsize::new(0);
static BYTES: AtomicIsize = AtomicIsize::new(0);

/// The first call must come while vkmend has no instance. It keeps the library loaded.
pub fn heap() -> Heap {
    static COUNTING: Once = Once::new();
    // SAFETY: the library runs no code when it is opened, and none of its code is running.
    COUNTING.call_once(|| unsafe {
        std::mem::forget(libloading::Library::new(paths::mend_library()).unwrap());
        let swapped = libc::dl_iterate_phdr(Some(swap_imports), std::ptr::null_mut());
        assert!(swapped >= 4, "only {swapped} of the allocator's functions were found");
    });
    let [allocations, blocks, bytes] = [&ALLOCATIONS, &BLOCKS, &BYTES].map(|it| it.load(Relaxed));
    Heap { allocations, blocks, bytes }
}

/// Returns the number of entries changed, which ends the search unless it is zero.
unsafe extern "C" fn swap_imports(
    info: *mut libc::dl_phdr_info,
    _: usize,
    _: *mut c_void,
) -> c_int {
    let swaps: [(*const (), *const ()); 5] = [
        (libc::malloc as _, malloc as _),
        (libc::calloc as _, calloc as _),
        (libc::realloc as _, realloc as _),
        (libc::posix_memalign as _, posix_memalign as _),
        (libc::free as _, free as _),
    ];
    // SAFETY: `info` describes a loaded object. Rust has all imports bound at load, into the segment
    // that then becomes read-only, and each replacement has the signature of what it replaces.
    unsafe {
        let info = &*info;
        let name = CStr::from_ptr(info.dlpi_name).to_bytes();
        if name != paths::mend_library().as_os_str().as_bytes() {
            return 0;
        }
        let segments = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        let segment = segments.iter().find(|it| it.p_type == libc::PT_GNU_RELRO).unwrap();
        let (start, size) = ((info.dlpi_addr + segment.p_vaddr) as usize, segment.p_memsz as usize);
        let in_page = start % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let writable = libc::PROT_READ | libc::PROT_WRITE;
        assert_eq!(libc::mprotect((start - in_page) as _, size + in_page, writable), 0);
        let mut swapped = 0;
        for entry in slice::from_raw_parts_mut(start as *mut *const (), size / size_of::<usize>()) {
            if let Some(&(_, counting)) = swaps.iter().find(|(plain, _)| plain == entry) {
                (*entry, swapped) = (counting, swapped + 1);
            }
        }
        swapped
    }
}

/// # Safety
/// `block` is null or allocated.
unsafe fn count(block: *mut c_void, sign: isize) -> *mut c_void {
    if !block.is_null() {
        ALLOCATIONS.fetch_add(sign.max(0), Relaxed);
        BLOCKS.fetch_add(sign, Relaxed);
        // SAFETY: as the caller promises.
        BYTES.fetch_add(sign * unsafe { libc::malloc_usable_size(block) } as isize, Relaxed);
    }
    block
}

unsafe extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: the block is new.
    unsafe { count(libc::malloc(size), 1) }
}

unsafe extern "C" fn calloc(elements: usize, size: usize) -> *mut c_void {
    // SAFETY: the block is new.
    unsafe { count(libc::calloc(elements, size), 1) }
}

unsafe extern "C" fn realloc(old: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller keeps C's contract, and aborts if the call fails.
    unsafe { count(libc::realloc(count(old, -1), size), 1) }
}

unsafe extern "C" fn posix_memalign(out: *mut *mut c_void, alignment: usize, size: usize) -> c_int {
    // SAFETY: the caller keeps C's contract, and a call that succeeds has written a new block.
    unsafe {
        let error = libc::posix_memalign(out, alignment, size);
        if error == 0 {
            count(*out, 1);
        }
        error
    }
}

unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: the caller keeps C's contract.
    unsafe { libc::free(count(block, -1)) }
}
