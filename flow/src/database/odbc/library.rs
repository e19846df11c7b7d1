//! The ODBC driver manager, loaded when a data source first needs it, behind safe handles.
//!
//! Calling into a library that is loaded at run time is `unsafe`, and this is the only file that does. It is sound
//! because: the signatures are those of ODBC 3's `sql.h`; the library is never unloaded; a handle is freed once, and a
//! statement keeps its connection alive; each buffer is passed with its own length; and parameters are unbound before
//! `Statement::execute` gives their buffers back.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::{Arc, OnceLock};

use esql_interp::DatabaseFault;

use crate::database::Faulty;

const NAMES: &[&str] = if cfg!(windows) { &["odbc32.dll"] } else { &["libodbc.so.2", "libodbc.so", "libodbc.2.dylib"] };

const ENVIRONMENT: i16 = 1;
const CONNECTION: i16 = 2;
const STATEMENT: i16 = 3;
const SUCCESS_WITH_INFO: i16 = 1;
const NO_DATA: i16 = 100;
const ATTRIBUTE_VERSION: i32 = 200;
const ATTRIBUTE_AUTOCOMMIT: i32 = 102;
const ATTRIBUTE_DEAD: i32 = 1209;
const CLOSE_CURSOR: u16 = 0;
const RESET_PARAMETERS: u16 = 3;
const NULL_DATA: isize = -1;
const C_WIDE_TEXT: i16 = -8;
const C_BINARY: i16 = -2;

type Pointer = *mut c_void;

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        #[allow(non_snake_case)]
        struct Functions {
            $($name: unsafe extern "system" fn($($argument),*) -> i16,)*
            _library: libloading::Library,
        }

        impl Functions {
            fn load(file: &str) -> Result<Self, libloading::Error> {
                unsafe {
                    let library = libloading::Library::new(file)?;
                    Ok(Self { $($name: *library.get(stringify!($name))?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    SQLAllocHandle(i16, Pointer, *mut Pointer);
    SQLFreeHandle(i16, Pointer);
    SQLSetEnvAttr(Pointer, i32, Pointer, i32);
    SQLDriverConnectW(Pointer, Pointer, *const u16, i16, *mut u16, i16, *mut i16, u16);
    SQLSetConnectAttrW(Pointer, i32, Pointer, i32);
    SQLGetConnectAttrW(Pointer, i32, Pointer, i32, *mut i32);
    SQLEndTran(i16, Pointer, i16);
    SQLDisconnect(Pointer);
    SQLPrepareW(Pointer, *const u16, i32);
    SQLBindParameter(Pointer, u16, i16, i16, i16, usize, i16, Pointer, isize, *mut isize);
    SQLExecute(Pointer);
    SQLRowCount(Pointer, *mut isize);
    SQLNumResultCols(Pointer, *mut i16);
    SQLDescribeColW(Pointer, u16, *mut u16, i16, *mut i16, *mut i16, *mut usize, *mut i16, *mut i16);
    SQLFetch(Pointer);
    SQLGetData(Pointer, u16, i16, Pointer, isize, *mut isize);
    SQLMoreResults(Pointer);
    SQLFreeStmt(Pointer, u16);
    SQLGetDiagRecW(i16, Pointer, i16, *mut u16, *mut i32, *mut u16, i16, *mut i16);
}

struct Handle {
    api: &'static Functions,
    kind: i16,
    raw: Pointer,
    _parent: Option<Arc<Handle>>,
}

// ODBC requires every handle to be usable from any thread.
unsafe impl Send for Handle {}
unsafe impl Sync for Handle {}

impl Handle {
    fn new(api: &'static Functions, kind: i16, parent: Option<&Arc<Handle>>) -> Faulty<Self> {
        let mut raw = null_mut();
        if unsafe { (api.SQLAllocHandle)(kind, parent.map_or(null_mut(), |parent| parent.raw), &mut raw) } < 0 {
            return Err(parent.map_or(DatabaseFault::new("HY001", "ODBC gave no handle"), |parent| parent.fault()));
        }
        Ok(Self { api, kind, raw, _parent: parent.cloned() })
    }

    fn check(&self, code: i16) -> Faulty<i16> {
        if code < 0 { Err(self.fault()) } else { Ok(code) }
    }

    fn fault(&self) -> Box<DatabaseFault> {
        let (mut state, mut text, mut native, mut length) = ([0u16; 6], [0u16; 1024], 0, 0);
        let (state_at, text_at, room) = (state.as_mut_ptr(), text.as_mut_ptr(), text.len() as i16);
        match unsafe {
            (self.api.SQLGetDiagRecW)(self.kind, self.raw, 1, state_at, &mut native, text_at, room, &mut length)
        } {
            0 | SUCCESS_WITH_INFO => Box::new(DatabaseFault {
                state: until_nul(&state),
                native_error: native.into(),
                text: until_nul(&text),
            }),
            _ => DatabaseFault::new("HY000", "the ODBC driver gave no reason"),
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe {
            if self.kind == CONNECTION {
                // Some drivers commit when they disconnect.
                (self.api.SQLEndTran)(CONNECTION, self.raw, 1);
                (self.api.SQLDisconnect)(self.raw);
            }
            (self.api.SQLFreeHandle)(self.kind, self.raw);
        }
    }
}

fn until_nul(units: &[u16]) -> String {
    String::from_utf16_lossy(units.split(|&unit| unit == 0).next().unwrap_or_default())
}

fn terminated(text: &str) -> Faulty<Vec<u16>> {
    if text.contains('\0') {
        return Err(DatabaseFault::new("HY090", "SQL cannot hold a NUL character"));
    }
    Ok(text.encode_utf16().chain([0]).collect())
}

/// The length that says that a text ends with a NUL.
const TERMINATED: i16 = -3;

pub struct Link(Arc<Handle>);

impl Link {
    /// A connection that commits only when told to.
    pub fn open(connection_string: &str) -> Faulty<Self> {
        static LOADED: OnceLock<Option<Functions>> = OnceLock::new();
        let api = LOADED.get_or_init(|| NAMES.iter().find_map(|file| Functions::load(file).ok())).as_ref();
        let missing = "there is no ODBC driver manager; install unixODBC and your database's ODBC driver";
        let api = api.ok_or_else(|| DatabaseFault::new("IM003", missing))?;
        let environment = Arc::new(Handle::new(api, ENVIRONMENT, None)?);
        let version = without_provenance_mut(3);
        environment.check(unsafe { (api.SQLSetEnvAttr)(environment.raw, ATTRIBUTE_VERSION, version, 0) })?;
        let (link, text) = (Handle::new(api, CONNECTION, Some(&environment))?, terminated(connection_string)?);
        link.check(unsafe {
            (api.SQLDriverConnectW)(link.raw, null_mut(), text.as_ptr(), TERMINATED, null_mut(), 0, null_mut(), 0)
        })?;
        link.check(unsafe { (api.SQLSetConnectAttrW)(link.raw, ATTRIBUTE_AUTOCOMMIT, null_mut(), 0) })?;
        Ok(Self(Arc::new(link)))
    }

    pub fn prepare(&self, sql: &str) -> Faulty<Statement> {
        let (handle, text) = (Handle::new(self.0.api, STATEMENT, Some(&self.0))?, terminated(sql)?);
        handle.check(unsafe { (handle.api.SQLPrepareW)(handle.raw, text.as_ptr(), TERMINATED.into()) })?;
        Ok(Statement(handle))
    }

    pub fn end(&self, commit: bool) -> Faulty {
        self.0.check(unsafe { (self.0.api.SQLEndTran)(CONNECTION, self.0.raw, i16::from(!commit)) }).map(drop)
    }

    pub fn is_dead(&self) -> bool {
        // Drivers disagree on the width of this number.
        let mut dead = 0usize;
        unsafe { (self.0.api.SQLGetConnectAttrW)(self.0.raw, ATTRIBUTE_DEAD, (&raw mut dead).cast(), 0, null_mut()) };
        dead != 0
    }
}

/// Text as UTF-16, or bytes.
pub enum Data {
    Text(Vec<u16>),
    Bytes(Vec<u8>),
}

pub struct Parameter {
    /// ODBC's code: 1 for IN, 2 for INOUT and 4 for OUT.
    pub direction: i16,
    pub sql_type: i16,
    pub size: usize,
    pub scale: i16,
    /// Its length is the room that the driver has.
    pub buffer: Data,
    /// How many of its bytes are the value; `None` for NULL.
    pub length: Option<usize>,
}

impl Data {
    /// ODBC's code for the type, the address, and the size in bytes.
    fn raw(&mut self) -> (i16, Pointer, usize) {
        match self {
            Self::Text(units) => (C_WIDE_TEXT, units.as_mut_ptr().cast(), 2 * units.len()),
            Self::Bytes(bytes) => (C_BINARY, bytes.as_mut_ptr().cast(), bytes.len()),
        }
    }
}

pub struct Statement(Handle);

/// What an executed statement has to give.
pub struct Results<'s>(&'s Handle);

impl Statement {
    /// Gives what `read` does, and any warning. Afterwards the parameters hold their OUT values.
    pub fn execute<T>(
        &mut self,
        parameters: &mut [Parameter],
        read: impl FnOnce(&Results) -> Faulty<T>,
    ) -> Faulty<(T, Option<Box<DatabaseFault>>)> {
        let Handle { api, raw, .. } = self.0;
        let mut lengths: Vec<isize> = (parameters.iter_mut())
            .map(|it| it.length.map_or(NULL_DATA, |length| length.min(it.buffer.raw().2) as isize))
            .collect();
        let run = || {
            for (place, (it, length)) in parameters.iter_mut().zip(&mut lengths).enumerate() {
                let place = u16::try_from(place + 1).map_err(|_| DatabaseFault::new("07009", "too many values"))?;
                let (c_type, at, room) = it.buffer.raw();
                self.0.check(unsafe {
                    (api.SQLBindParameter)(
                        raw,
                        place,
                        it.direction,
                        c_type,
                        it.sql_type,
                        it.size,
                        it.scale,
                        at,
                        room as isize,
                        length,
                    )
                })?;
            }
            let code = self.0.check(unsafe { (api.SQLExecute)(raw) })?;
            let warning = (code == SUCCESS_WITH_INFO).then(|| self.0.fault());
            Ok((read(&Results(&self.0))?, warning))
        };
        let outcome = run();
        for option in [CLOSE_CURSOR, RESET_PARAMETERS] {
            unsafe { (api.SQLFreeStmt)(raw, option) };
        }
        for (parameter, length) in parameters.iter_mut().zip(lengths) {
            parameter.length = (length != NULL_DATA).then(|| usize::try_from(length).unwrap_or(usize::MAX));
        }
        outcome
    }
}

impl Results<'_> {
    /// The name and SQL type of each column of the current result.
    pub fn columns(&self) -> Faulty<Vec<(String, i16)>> {
        let (&Handle { api, raw, .. }, mut count) = (self.0, 0);
        self.0.check(unsafe { (api.SQLNumResultCols)(raw, &mut count) })?;
        let describe = |place: i16| {
            let (mut name, mut length, mut sql_type, mut size, mut scale, mut nullable) = ([0u16; 256], 0, 0, 0, 0, 0);
            let (at, room) = (name.as_mut_ptr(), name.len() as i16);
            self.0.check(unsafe {
                (api.SQLDescribeColW)(
                    raw,
                    place as u16,
                    at,
                    room,
                    &mut length,
                    &mut sql_type,
                    &mut size,
                    &mut scale,
                    &mut nullable,
                )
            })?;
            Ok((until_nul(&name), sql_type))
        };
        (1..=count).map(describe).collect()
    }

    pub fn changed_any(&self) -> bool {
        let mut count = 0;
        unsafe { (self.0.api.SQLRowCount)(self.0.raw, &mut count) };
        count != 0
    }

    pub fn next_row(&self) -> Faulty<bool> {
        Ok(self.0.check(unsafe { (self.0.api.SQLFetch)(self.0.raw) })? != NO_DATA)
    }

    pub fn next_result(&self) -> Faulty<bool> {
        Ok(self.0.check(unsafe { (self.0.api.SQLMoreResults)(self.0.raw) })? != NO_DATA)
    }

    /// All of a column of the current row, as bytes or as the bytes of UTF-16; `None` for NULL.
    pub fn get(&self, place: u16, binary: bool) -> Faulty<Option<Vec<u8>>> {
        let (c_type, terminator) = if binary { (C_BINARY, 0) } else { (C_WIDE_TEXT, 2) };
        let (mut part, mut whole) = ([0u16; 2048], Vec::new());
        loop {
            let (room, mut length) = (size_of_val(&part), 0);
            let code = self.0.check(unsafe {
                (self.0.api.SQLGetData)(self.0.raw, place, c_type, part.as_mut_ptr().cast(), room as isize, &mut length)
            })?;
            if code == NO_DATA || length == NULL_DATA {
                return Ok((code == NO_DATA).then_some(whole));
            }
            let left = usize::try_from(length).unwrap_or(usize::MAX);
            whole.extend(part.iter().flat_map(|unit| unit.to_ne_bytes()).take(left.min(room - terminator)));
            if left <= room - terminator {
                return Ok(Some(whole));
            }
        }
    }
}
