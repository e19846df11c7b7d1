//! The bits of the OPTIONS clause of ASBITSTREAM and PARSE. Programs combine them by name, with BITOR or `+`.
//!
//! IBM's pages give no values. Each option has bits of its own here, and each default is zero.

pub const BIT_STREAM_MASK: i64 = 0x30;
pub const ROOT_BIT_STREAM: i64 = 0;
pub const EMBEDDED_BIT_STREAM: i64 = 0x10;
pub const FOLDER_BIT_STREAM: i64 = 0x20;

pub const VALIDATE_NONE: i64 = 0;
pub const VALIDATE_CONTENT: i64 = 0x1;
pub const VALIDATE_VALUE: i64 = 0x2;
pub const VALIDATE_CONTENT_AND_VALUE: i64 = VALIDATE_CONTENT | VALIDATE_VALUE;

/// What a validation failure does.
pub const VALIDATE_FAILURE_MASK: i64 = 0x700;
pub const VALIDATE_EXCEPTION: i64 = 0;
pub const VALIDATE_EXCEPTION_LIST: i64 = 0x100;
pub const VALIDATE_LOCAL_ERROR: i64 = 0x200;
pub const VALIDATE_USER_TRACE: i64 = 0x400;

/// When parsing and validation happen.
pub const PARSE_TIMING_MASK: i64 = 0x3000;
pub const PARSE_ON_DEMAND: i64 = 0;
pub const PARSE_IMMEDIATE: i64 = 0x1000;
pub const PARSE_COMPLETE: i64 = 0x2000;

pub const MIXED_CONTENT_RETAIN_ALL: i64 = 0x1_0000;
pub const COMMENTS_RETAIN_ALL: i64 = 0x2_0000;
pub const PROCESSING_INSTRUCTIONS_RETAIN_ALL: i64 = 0x4_0000;
pub const BUILD_TREE_USING_SCHEMA_TYPES: i64 = 0x8_0000;
