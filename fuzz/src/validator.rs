//! spirv-val as a library, in a child process, since some inputs crash it or keep it for long.

use std::env;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use libloading::Library;

pub static ONLY_VALID: LazyLock<bool> =
    LazyLock::new(|| env::var_os("VKMEND_FUZZ_VALID").is_some());

static CHILD: Mutex<Option<(libc::pid_t, UnixStream)>> = Mutex::new(None);

/// What spirv-val holds against the module, for Vulkan 1.3.
pub fn validate(module: &[u32]) -> Result<(), String> {
    let mut child = CHILD.lock().unwrap();
    let (id, stream) = child.get_or_insert_with(spawn);
    let bytes: Vec<u8> = module.iter().flat_map(|word| word.to_le_bytes()).collect();
    match send(stream, &bytes).and_then(|()| receive(stream)) {
        Ok(why) if why.is_empty() => Ok(()),
        Ok(why) => Err(String::from_utf8_lossy(&why).into()),
        Err(_) => {
            // SAFETY: the child is ours, and its status is not wanted.
            unsafe { libc::waitpid(*id, std::ptr::null_mut(), 0) };
            *child = None;
            Err("spirv-val died".into())
        }
    }
}

fn send(stream: &mut UnixStream, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(&[&bytes.len().to_le_bytes(), bytes].concat())
}

fn receive(stream: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut length = 0usize.to_le_bytes();
    stream.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_le_bytes(length)];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

/// `spv_diagnostic_t`.
#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    error: *const c_char,
}

const SPV_ENV_VULKAN_1_3: c_int = 25;

type Create = unsafe extern "C" fn(c_int) -> *mut c_void;
type Validate = unsafe extern "C" fn(*mut c_void, *const u32, usize, *mut *mut Diagnostic) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Diagnostic);

fn spawn() -> (libc::pid_t, UnixStream) {
    let tools = env::var_os("VKMEND_TOOLS").expect("run this through scripts/fuzz.sh");
    let (ours, mut theirs) = UnixStream::pair().unwrap();
    // SAFETY: the types are those of libspirv.h, and a diagnostic is read before it is destroyed.
    // libFuzzer's one other thread only watches memory, so the child can go on after the fork.
    unsafe {
        let library = Library::new(Path::new(&tools).join("lib/libSPIRV-Tools-shared.so")).unwrap();
        let create = library.get::<Create>(b"spvContextCreate").unwrap();
        let validate = library.get::<Validate>(b"spvValidateBinary").unwrap();
        let destroy = library.get::<Destroy>(b"spvDiagnosticDestroy").unwrap();
        let id = libc::fork();
        assert!(id >= 0, "{}", io::Error::last_os_error());
        if id > 0 {
            return (id, ours);
        }
        drop(ours);
        for signal in
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGFPE, libc::SIGILL, libc::SIGINT]
        {
            libc::signal(signal, libc::SIG_DFL);
        }
        let context = create(SPV_ENV_VULKAN_1_3);
        let never = libc::timeval { tv_sec: 0, tv_usec: 0 };
        let patience =
            libc::itimerval { it_interval: never, it_value: libc::timeval { tv_sec: 1, ..never } };
        while let Ok(bytes) = receive(&mut theirs) {
            libc::setitimer(libc::ITIMER_PROF, &patience, std::ptr::null_mut());
            let (module, mut diagnostic) = (crate::words(&bytes), std::ptr::null_mut());
            let valid = validate(context, module.as_ptr(), module.len(), &mut diagnostic) == 0;
            let why = diagnostic.as_ref().map(|why| CStr::from_ptr(why.error));
            let why = why.filter(|why| !why.is_empty()).unwrap_or(c"refused");
            _ = send(&mut theirs, if valid { &[] } else { why.to_bytes() });
            destroy(diagnostic);
        }
        libc::_exit(0)
    }
}
