//! FileRead: a whole file, or one record of it, in the middle of a flow.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use chrono::Utc;
use esql_runtime::domain::{BitStream, DomainId};
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{CodePage, Exception, Result, Type, Value};

use super::names::{Disposal, Naming, wildcard_match};
use super::reading::{Part, Parts, Reading};
use super::{failed, timestamp};
use crate::engine::{Context, Exit, Node, Setup};
use crate::location::{Location, Top};
use crate::paths;
use crate::xpath::XPath;

struct FileRead {
    naming: Naming,
    substitutes_wildcard: bool,
    reading: Reading,
    offset: Location,
    length: Location,
    selection: Option<XPath>,
    result: Location,
    output: Location,
    copies_local_environment: bool,
    at_end: Disposal,
    replaces_archives: bool,
    no_match: Exit,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    super::refuse_remote_transfer(setup);
    let selection = setup.text("recordSelectionExpression").and_then(|text| {
        if let Some(name) = ["$InputBody", "$ExceptionList"].iter().find(|name| text.contains(**name)) {
            return setup.refuse(format!("{name} is not supported in recordSelectionExpression"));
        }
        // An expression sees one assembly, whose root is the record. The input's root takes a place that is free here.
        let parsed = XPath::parse(&text.replace("$InputRoot", "$ExceptionList"), &|prefix| setup.namespace(prefix));
        parsed.map_or_else(|reason| setup.refuse(format!("recordSelectionExpression is not supported: {reason}")), Some)
    });
    Some(Box::new(FileRead {
        naming: Naming::new(setup, "inputDirectory", "filenamePattern"),
        substitutes_wildcard: setup.flag("substituteWildcardMatch", false),
        reading: Reading::new(setup),
        offset: setup.location("requestOffsetLocation", "$LocalEnvironment/Destination/File/Offset"),
        length: setup.location("requestLengthLocation", "$LocalEnvironment/Destination/File/Length"),
        selection,
        result: setup.location("resultDataLocation", "$ResultRoot"),
        output: setup.location("outputDataLocation", "$OutputRoot"),
        copies_local_environment: setup.flag("copyLocalEnvironment", true),
        at_end: setup.choice("processedFileAction", Disposal::Keep, &Disposal::ON_SUCCESS),
        replaces_archives: setup.flag("replaceDuplicateArchives", false),
        no_match: setup.exit("noMatch"),
    }))
}

impl Node for FileRead {
    fn evaluate(&self, context: &mut Context, input: Assembly) -> Result<()> {
        let wildcard = paths::text(&mut context.vm.tree, input.local_environment, &["Wildcard", "WildcardMatch"])?;
        let name = self.naming.name(context, input, wildcard.as_deref().filter(|_| self.substitutes_wildcard))?;
        let directory = self.naming.directory(context, input)?;
        let mut output = match self.copies_local_environment {
            true => context.copy_local_environment(input)?,
            false => Assembly { local_environment: context.vm.tree.new_root(DomainId::NONE), ..input },
        };
        let (found, tree) = (find(&directory, &name)?, &mut context.vm.tree);
        let report = paths::create(tree, output.local_environment, &["File", "Read"])?;
        tree.delete_children(report);
        tree.append_value(report, "Directory", &*directory.to_string_lossy());
        let found_name = found.as_ref().and_then(|path| path.file_name()).map(|name| name.to_string_lossy());
        tree.append_value(report, "Name", found_name.as_deref().unwrap_or(&name));
        let read = found.as_ref().map_or(Ok(Err("NoFile")), |path| self.read(tree, input, output, report, path))?;
        if let Some(path) = found.filter(|_| read.is_err() || read.is_ok_and(|(_, is_last)| is_last)) {
            self.dispose_after_commit(context, directory, path);
        }
        let root = match read {
            Ok((root, _)) => root,
            Err(reason) => {
                context.vm.tree.append_value(report, "NoMatchReason", reason);
                return context.propagate_or_log(self.no_match, output, format_args!("{name}: {reason}"));
            }
        };
        match self.result.find(&mut context.vm.tree, Assembly { root, ..input })? {
            Some(part) if part == root && self.output.is_whole(Top::Root) => output.root = root,
            Some(part) => {
                output = context.copy_root(output)?;
                let tree = &mut context.vm.tree;
                self.output.create(tree, output).and_then(|target| tree.copy(target, part))?;
            }
            None => {}
        }
        context.propagate(Exit::OUT, output)
    }
}

impl FileRead {
    /// Gives ResultRoot and whether it is the last record, or else IBM's name for the reason why there is none.
    fn read(
        &self,
        tree: &mut Tree,
        input: Assembly,
        output: Assembly,
        report: NodeId,
        path: &Path,
    ) -> Result<Result<(NodeId, bool), &'static str>> {
        let file = File::open(path).map_err(failed("read", path))?;
        let size = file.metadata().map_err(failed("read", path))?.len();
        let start = count(tree, input, &self.offset)?.unwrap_or(0);
        let length = count(tree, input, &self.length)?.and_then(|it| usize::try_from(it).ok()?.try_into().ok());
        let (mut parts, mut reason) = (self.reading.open(file, start, length)?, "NoData");
        while let Some(part) = parts.next()?.filter(|_| start == 0 || start < size) {
            for (name, number) in
                [("Offset", part.offset), ("NextRecordOffset", part.end), ("RecordNumber", part.number)]
            {
                paths::set(tree, report, &[name], number as i64)?;
            }
            paths::set(tree, report, &["EndOfFile"], part.end >= size)?;
            let root = self.message(tree, &parts, &part)?;
            let seen = Assembly { root, exception_list: input.root, ..output };
            let selection = self.selection.as_ref().filter(|_| self.reading.has_records());
            if selection.map_or(Ok(true), |selection| selection.is_true(tree, seen))? {
                return Ok(Ok((root, part.end >= size)));
            }
            tree.delete_children(root);
            reason = "NoRecord";
        }
        Ok(Err(reason))
    }

    fn message(&self, tree: &mut Tree, parts: &Parts, part: &Part) -> Result<NodeId> {
        let root = tree.new_root(DomainId::MESSAGE);
        parts.properties.add_to(tree, root);
        if let Some(source) = self.reading.body(part) {
            let code_page = Some(CodePage::new(parts.properties.ccsid, parts.properties.encoding)?);
            let body = tree.parse(self.reading.format.domain, BitStream { source, code_page }, &parts.options)?;
            tree.insert(body, root, Position::LastChild)?;
        }
        Ok(root)
    }

    /// A message that is rolled back leaves the file.
    fn dispose_after_commit(&self, context: &mut Context, directory: PathBuf, path: PathBuf) {
        let (how, may_replace) = (self.at_end, self.replaces_archives);
        if how != Disposal::Keep {
            context.worker.after_commit(move || {
                if let Err(exception) = how.apply(&path, &directory, &timestamp(Utc::now()), may_replace) {
                    tracing::error!("{}", exception.text);
                }
            });
        }
    }
}

/// The one file that `pattern` names.
fn find(directory: &Path, pattern: &str) -> Result<Option<PathBuf>> {
    if directory.join(pattern).is_file() {
        return Ok(Some(directory.join(pattern)));
    }
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        entries => entries.map_err(failed("read the directory", directory))?,
    };
    let named =
        entries.flatten().filter(|entry| wildcard_match(pattern, &entry.file_name().to_string_lossy()).is_some());
    let mut files = named.map(|entry| entry.path()).filter(|path| path.is_file());
    match (files.next(), files.next()) {
        (_, Some(_)) => {
            Err(Exception::recoverable(3325, format!("several files in {} match {pattern}", directory.display())))
        }
        (file, None) => Ok(file),
    }
}

fn count(tree: &mut Tree, message: Assembly, field: &Location) -> Result<Option<u64>> {
    let Value::Integer(number) = paths::cast(field.value(tree, message)?, Type::Integer)? else { return Ok(None) };
    let negative = |_| Exception::recoverable(3325, format!("{number} is not an offset or a length in a file"));
    number.try_into().map(Some).map_err(negative)
}
