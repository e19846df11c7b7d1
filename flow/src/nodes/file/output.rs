//! FileOutput. A message on In is a file or a record of one; a message on Finish File ends a file of records.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use chrono::Utc;
use esql_runtime::domain::{Options, from_hex, unwritable};
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{CodePage, Exception, Result};

use super::names::{Disposal, Naming};
use super::writing::{Existing, Mode, OutputFile};
use super::{Origin, timestamp};
use crate::engine::{Context, Entry, Exit, Node, Setup, write_body};
use crate::location::{Location, Top};
use crate::paths;
use crate::records::Framing;

const LINE_END: &str = if cfg!(windows) { "\r\n" } else { "\n" };

struct FileOutput {
    naming: Naming,
    mode: Mode,
    /// `Parsed` stands for records that are written as they are.
    framing: Option<Framing>,
    is_infix: bool,
    padding: u8,
    options: Options,
    finish_file: Entry,
    end_of_data: Exit,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    super::refuse_remote_transfer(setup);
    // It is for a transfer that fails.
    setup.ignore(&["failedFileAction"]);
    let data: Location = setup.location("dataLocation", "$Body");
    if !data.is_whole(Top::Body) {
        setup.lack("a dataLocation other than $Body is not supported");
    }
    let modes = [
        ("replace", Existing::Replace),
        ("append", Existing::Append),
        ("create", Existing::Fail),
        ("archiveAndReplace", Existing::Archive(Disposal::ARCHIVE)),
        ("archiveAndReplaceWithTimestamp", Existing::Archive(Disposal::ARCHIVE_STAMPED)),
    ];
    let (existing, framing) =
        (setup.choice("outputMode", Existing::Replace, &modes), super::framing(setup, "recordDefinition"));
    let is_in_place = setup.choice("writeMode", false, &[("writeInPlace", true), ("stageInTransit", false)]);
    let padding = match from_hex(setup.text("recordPadding").unwrap_or("20")).as_deref() {
        Some(&[byte]) => byte,
        _ => setup.refuse("recordPadding must be two hexadecimal digits")?,
    };
    Some(Box::new(FileOutput {
        naming: Naming::new(setup, "outputDirectory", "outputFilename"),
        mode: Mode {
            existing,
            replaces_archives: setup.flag("replaceDuplicateArchives", false),
            is_in_place: is_in_place || (framing.is_none() && existing == Existing::Append),
        },
        framing,
        is_infix: setup.text("delimiterType").is_some_and(|it| it.eq_ignore_ascii_case("infix")),
        padding,
        options: setup.validation(),
        finish_file: setup.entry("EOD"),
        end_of_data: setup.exit("EOD"),
    }))
}

impl Node for FileOutput {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let wildcard = paths::text(&mut context.vm.tree, message.local_environment, &["Wildcard", "WildcardMatch"])?;
        let name = self.naming.name(context, message, Some(wildcard.as_deref().unwrap_or_default()))?;
        let directory = self.naming.directory(context, message)?;
        let action = self.write(context, message.root, &directory, &name)?;
        let exit = if context.entry == self.finish_file { self.end_of_data } else { Exit::OUT };
        if !context.is_wired(exit) {
            return Ok(());
        }
        let message = context.copy_local_environment(message)?;
        let tree = &mut context.vm.tree;
        let written = paths::create(tree, message.local_environment, &["WrittenDestination"])?;
        let written = tree.append_folder(written, "File");
        tree.append_value(written, "Directory", &*directory.to_string_lossy());
        tree.append_value(written, "Name", name);
        tree.append_value(written, "Action", action);
        tree.append_value(written, "Timestamp", timestamp(Utc::now()));
        context.propagate(exit, message)
    }
}

impl FileOutput {
    /// Gives what was done, in IBM's words.
    fn write(&self, context: &mut Context, root: NodeId, directory: &Path, name: &str) -> Result<&'static str> {
        let (file, origin) = (OutputFile::lock(directory, name, self.mode)?, *context.worker.local::<Origin>());
        let is_appending = self.mode.existing == Existing::Append;
        let made = if is_appending {
            "Append"
        } else if directory.join(name).exists() {
            "Replace"
        } else {
            "Create"
        };
        let tree = &mut context.vm.tree;
        if context.entry == self.finish_file {
            file.finish().map(|was_begun| if was_begun { "Finish" } else { "None" })
        } else if self.framing.is_none() && !is_appending {
            file.write_whole(|file| self.write_record(tree, root, file, 0)).map(|()| made)
        } else {
            file.add(origin, |file, start| self.write_record(tree, root, file, start))?;
            Ok(if self.mode.is_in_place { made } else { "Transit" })
        }
    }

    /// `start` is the length of the file so far.
    fn write_record(&self, tree: &mut Tree, root: NodeId, file: &mut File, start: u64) -> Result<()> {
        let (mut delimiter, mut buffer) = (Vec::new(), Vec::new());
        match &self.framing {
            Some(Framing::Lines) => {
                let code_page = tree.body_of(root)?.map_or(Ok(CodePage::UTF8), |body| tree.code_page_of(body))?;
                code_page.encode(LINE_END, &mut delimiter)?;
            }
            Some(Framing::Delimited { delimiter: custom, .. }) => delimiter.extend(custom),
            _ => {}
        }
        if self.is_infix && start > 0 {
            file.write_all(&delimiter).map_err(unwritable)?;
        }
        write_body(tree, root, &self.options, &mut buffer, Some(file))?;
        if !self.is_infix {
            buffer.extend(delimiter);
        }
        file.write_all(&buffer).map_err(unwritable)?;
        if let Some(Framing::Fixed(wanted)) = self.framing {
            let length = file.stream_position().map_err(unwritable)? - start;
            let too_long =
                || Exception::recoverable(3311, format!("a record of {length} bytes exceeds recordLength, {wanted}"));
            let missing = (wanted.get() as u64).checked_sub(length).ok_or_else(too_long)?;
            io::copy(&mut io::repeat(self.padding).take(missing), file).map_err(unwritable)?;
        }
        Ok(())
    }
}
