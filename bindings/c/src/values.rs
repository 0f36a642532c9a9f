//! Plain values, text and bytes.

use std::ffi::{CStr, c_char};

use chunkvault::{Coord, Intent, Voxel};

use crate::status::{Outcome, free, invalid};

/// UTF-8 that ends with a NUL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CvText(*const c_char);

impl CvText {
    pub(crate) fn optional(&self, name: &str) -> Outcome<Option<&str>> {
        // SAFETY: only C makes a `CvText`, and promises a string that lasts for the call.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) });
        text.map(CStr::to_str).transpose().map_err(|_| invalid(format!("`{name}` is not UTF-8")))
    }

    pub(crate) fn get(&self, name: &str) -> Outcome<&str> {
        self.optional(name)?.ok_or_else(|| invalid(format!("`{name}` is null")))
    }
}

/// Borrowed bytes, or borrowed UTF-8 without a NUL. Null `data` means "none", which differs from empty.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CvBytes {
    data: *const u8,
    length: usize,
}

impl CvBytes {
    pub(crate) fn lend(bytes: Option<&(impl AsRef<[u8]> + ?Sized)>) -> Self {
        let bytes = bytes.map(AsRef::as_ref);
        Self {
            data: bytes.map_or(std::ptr::null(), <[u8]>::as_ptr),
            length: bytes.map_or(0, <[u8]>::len),
        }
    }

    pub(crate) fn get(&self) -> Outcome<Option<&[u8]>> {
        match (self.data.is_null(), self.length) {
            (true, 0) => Ok(None),
            (false, length) if isize::try_from(length).is_ok() => {
                // SAFETY: the caller promises this many bytes for the call, and the length fits a slice.
                Ok(Some(unsafe { std::slice::from_raw_parts(self.data, length) }))
            }
            _ => Err(invalid("the bytes are null or their length is wrong")),
        }
    }

    pub(crate) fn text(&self) -> Outcome<Option<&str>> {
        self.get()?.map(str::from_utf8).transpose().map_err(|_| invalid("the text is not UTF-8"))
    }
}

/// Bytes that the caller owns.
pub struct CvBuffer(Box<[u8]>);

pub(crate) fn buffer(bytes: Option<impl AsRef<[u8]>>) -> Option<Box<CvBuffer>> {
    bytes.map(|bytes| Box::new(CvBuffer(bytes.as_ref().into())))
}

/// A buffer's bytes, valid until it is freed. None for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_buffer_bytes(buffer: Option<&CvBuffer>) -> CvBytes {
    CvBytes::lend(buffer.map(|buffer| &buffer.0))
}

/// Frees a buffer. As with every free function, null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn cv_buffer_free(buffer: Option<Box<CvBuffer>>) {
    free(buffer);
}

/// A chunk's coordinate.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CvCoord {
    x: i32,
    y: i32,
    z: i32,
}

impl From<CvCoord> for Coord {
    fn from(CvCoord { x, y, z }: CvCoord) -> Self {
        [x, y, z]
    }
}

impl From<Coord> for CvCoord {
    fn from([x, y, z]: Coord) -> Self {
        Self { x, y, z }
    }
}

/// A voxel's type and state.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CvVoxel {
    voxel_type: u16,
    state: CvBytes,
}

impl CvVoxel {
    pub(crate) fn lend(voxel: &Voxel) -> Self {
        Self { voxel_type: voxel.voxel_type(), state: CvBytes::lend(voxel.state()) }
    }

    pub(crate) fn get(&self) -> Outcome<Voxel> {
        Ok(self
            .state
            .get()?
            .map_or(self.voxel_type.into(), |state| Voxel::with_state(self.voxel_type, state)))
    }
}

/// The origin of a chunk that was edited.
pub const CV_ORIGIN_EDITED: u8 = 0;
/// The origin of a chunk that the game made, and could make again.
pub const CV_ORIGIN_GENERATED: u8 = 1;
/// The origin of a chunk that came from elsewhere.
pub const CV_ORIGIN_IMPORTED: u8 = 2;

/// Who makes a transaction, and why. All zeros is a recorded edit by nobody in particular.
#[repr(C)]
pub struct CvIntent {
    /// Counts only with `has_actor`.
    actor: u64,
    /// May be null.
    cause: CvText,
    has_actor: bool,
    /// One of the `CV_ORIGIN` values. Only edits are recorded for history and undo.
    origin: u8,
    /// Keeps an edit out of the history too.
    unrecorded: bool,
}

pub(crate) fn intent_of(given: Option<&CvIntent>) -> Outcome<Intent> {
    let Some(given) = given else { return Ok(Intent::edit()) };
    let intent = match given.origin {
        CV_ORIGIN_EDITED => Intent::edit().recorded(!given.unrecorded),
        CV_ORIGIN_GENERATED => Intent::generated(),
        CV_ORIGIN_IMPORTED => Intent::imported(),
        other => return Err(invalid(format!("{other} is no origin"))),
    };
    Ok(given
        .cause
        .optional("cause")?
        .into_iter()
        .fold(intent.actor(given.has_actor.then_some(given.actor)), Intent::cause))
}
