//! The passes for C: `vkmendRewrite` and `vkmendFree`. The types here mirror `include/vkmend.h`.

use std::ffi::{CStr, CString, c_char};
use std::panic::catch_unwind;

use vkmend::fetch::Attachment;
use vkmend::module::Module;
use vkmend::{Cause, combine_samplers, fetch};

/// `VKMEND_NONE`
const NONE: u32 = u32::MAX;

/// `VkmendStatus`
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Status {
    Success = 0,
    Argument = 1,
    NotSpirv = 2,
    Invalid = 3,
    Unsupported = 4,
    Limit = 5,
    Internal = 6,
}

struct Failure(Status, String);

impl From<vkmend::Error> for Failure {
    fn from(error: vkmend::Error) -> Self {
        let status = match error.cause() {
            Cause::NotSpirv(_) => Status::NotSpirv,
            Cause::Invalid(_) => Status::Invalid,
            Cause::Unsupported(_) => Status::Unsupported,
            Cause::Limit { .. } => Status::Limit,
        };
        Self(status, error.to_string())
    }
}

/// `VkmendInput`
#[repr(C)]
struct Input {
    aspect: u32,
    location: u32,
    set: u32,
    binding: u32,
    index: u32,
    multisampled: u32,
}

impl From<&fetch::Input> for Input {
    fn from(
        &fetch::Input { attachment, set, binding, index, multisampled }: &fetch::Input,
    ) -> Self {
        use vkmend_runtime::vk::ImageAspectFlags as Aspect;

        let (aspect, location) = match attachment {
            Attachment::Color(location) => (Aspect::COLOR, location),
            Attachment::Depth => (Aspect::DEPTH, NONE),
            Attachment::Stencil => (Aspect::STENCIL, NONE),
        };
        let (index, multisampled) = (index.unwrap_or(NONE), multisampled.into());
        Self { aspect: aspect.as_raw(), location, set, binding, index, multisampled }
    }
}

/// `VkmendCombined`. Each array is a set and a binding.
#[repr(C)]
struct Combined {
    combined: [u32; 2],
    texture: [u32; 2],
    sampler: [u32; 2],
    textures: u32,
    samplers: u32,
}

impl From<&combine_samplers::Combined> for Combined {
    fn from(it: &combine_samplers::Combined) -> Self {
        Self {
            combined: [it.set, it.binding],
            texture: [it.pair.texture.set, it.pair.texture.binding],
            sampler: it.pair.sampler.as_ref().map_or([NONE; 2], |it| [it.set, it.binding]),
            textures: it.textures,
            samplers: it.samplers,
        }
    }
}

/// A pointer, null if there is nothing, and a count.
#[repr(C)]
struct Array<T>(*const T, usize);

impl<T> Array<T> {
    fn of(items: &[T]) -> Self {
        Self(if items.is_empty() { std::ptr::null() } else { items.as_ptr() }, items.len())
    }
}

#[derive(Default)]
struct Owned {
    message: Vec<u8>,
    words: Vec<u32>,
    inputs: Vec<Input>,
    combined: Vec<Combined>,
}

/// `VkmendRewritten`, and after it what it points to.
#[repr(C)]
pub struct Rewritten {
    message: *const c_char,
    words: Array<u32>,
    inputs: Array<Input>,
    combined: Array<Combined>,
    _owned: Owned,
}

/// # Safety
///
/// `words` and `options` must each be null or have their count of elements, each option must be
/// null or terminated, and `out` must be null or there to be written.
pub unsafe fn rewrite(
    words: *const u32,
    word_count: usize,
    options: *const *const c_char,
    option_count: usize,
    out: *mut *const Rewritten,
) -> Status {
    if out.is_null() {
        return Status::Argument;
    }
    // SAFETY: `words` and `options` are as `slice` needs them, and so is each option for `run`.
    let outcome = catch_unwind(|| unsafe {
        run(slice("words", words, word_count)?, slice("options", options, option_count)?)
    });
    let panicked = |_| Err(Failure(Status::Internal, "internal error; please report it".into()));
    let (status, owned) = match outcome.unwrap_or_else(panicked) {
        Ok(owned) => (Status::Success, owned),
        Err(Failure(status, text)) => {
            (status, Owned { message: c_text(&text), ..Owned::default() })
        }
    };
    let rewritten = Rewritten {
        message: owned.message.as_ptr().cast(),
        words: Array::of(&owned.words),
        inputs: Array::of(&owned.inputs),
        combined: Array::of(&owned.combined),
        _owned: owned,
    };
    // SAFETY: `out` is not null, and is there to be written.
    unsafe { out.write(Box::into_raw(Box::new(rewritten))) };
    status
}

/// # Safety
///
/// `rewritten` must be null, or come from [`rewrite`] and not be used again.
pub unsafe fn free(rewritten: *const Rewritten) {
    if !rewritten.is_null() {
        // SAFETY: `rewritten` is the box that `rewrite` gave away.
        drop(unsafe { Box::from_raw(rewritten.cast_mut()) });
    }
}

fn c_text(text: &str) -> Vec<u8> {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default().into_bytes_with_nul()
}

unsafe fn slice<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<&'a [T], Failure> {
    let wrong = |why| Err(Failure(Status::Argument, format!("{name} {why}")));
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => wrong("is null"),
        _ if !pointer.is_aligned() => wrong("is not aligned"),
        _ if count > isize::MAX as usize / size_of::<T>() => wrong("has an impossible count"),
        // SAFETY: `pointer` has `count` elements.
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

unsafe fn run(words: &[u32], options: &[*const c_char]) -> Result<Owned, Failure> {
    let text = |(place, &option): (usize, &*const c_char)| {
        // SAFETY: an `option` that is not null is terminated.
        let text = (!option.is_null()).then(|| unsafe { CStr::from_ptr(option) }.to_str().ok());
        text.flatten().ok_or_else(|| format!("option {place} is null or is not UTF-8"))
    };
    let options: Result<Vec<_>, _> = options.iter().enumerate().map(text).collect();
    let options = options.and_then(|options| crate::arguments::read(&options));
    let rewritten = vkmend::rewrite(words, &options.map_err(|it| Failure(Status::Argument, it))?)?;
    // The passes read no further than they must, and would pass a broken module that needs nothing.
    Module::parse(words)?;
    let applied: Vec<_> = rewritten.applied.iter().map(|pass| pass.name()).collect();
    Ok(Owned {
        message: c_text(&applied.join(",")),
        inputs: rewritten.inputs.iter().map(Input::from).collect(),
        combined: rewritten.combined.iter().map(Combined::from).collect(),
        words: rewritten.words.into_owned(),
    })
}
