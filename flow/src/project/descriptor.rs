//! What a project's `.project` and descriptor say: its name, its kind and the projects that it references.

use std::path::Path;
use std::sync::Arc;

use esql_grammar::Span;
use esql_interp::Diagnostic;
use esql_runtime::exception::SourceFile;
use roxmltree::Node;

use super::{Project, ProjectKind, Reference};

/// The files that make their folder a project, with the kind that each implies. A later one overrules an earlier.
pub const MARKERS: [(&str, ProjectKind); 7] = [
    (".project", ProjectKind::Other),
    ("policy.descriptor", ProjectKind::Policy),
    ("testproject.descriptor", ProjectKind::Test),
    ("library.descriptor", ProjectKind::StaticLibrary),
    ("application.descriptor", ProjectKind::Application),
    ("restapi.descriptor", ProjectKind::Application),
    ("service.descriptor", ProjectKind::Application),
];

/// The ends of the natures that tell a kind, the most telling first.
const NATURES: [(&str, ProjectKind); 4] = [
    (".sharedLibraryNature", ProjectKind::SharedLibrary),
    (".libraryNature", ProjectKind::StaticLibrary),
    (".applicationNature", ProjectKind::Application),
    (".messageBrokerProjectNature", ProjectKind::Independent),
];

pub fn is_marker(path: &Path) -> bool {
    path.file_name().is_some_and(|name| MARKERS.iter().any(|(marker, _)| name.eq_ignore_ascii_case(marker)))
}

/// Fills in what the project's own files say of it.
pub fn describe(project: &mut Project) {
    for (marker, kind) in MARKERS {
        let Some(file) = project.files.iter().find(|file| file.path.eq_ignore_ascii_case(marker)) else { continue };
        if kind != ProjectKind::Other
            && (project.kind, kind) != (ProjectKind::SharedLibrary, ProjectKind::StaticLibrary)
        {
            project.kind = kind;
        }
        let text = file.bytes().map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned());
        let (text, failure) = text.map_or_else(|error| (String::new(), Some(error.to_string())), |text| (text, None));
        let file = Arc::new(SourceFile { name: file.name.clone(), text });
        match crate::xml_file::parse(&file.text) {
            Ok(document) => read(project, &file, document.root_element()),
            Err(error) => {
                let cause = failure.unwrap_or_else(|| error.to_string());
                let message = format!("this file cannot be read, so the libraries that it names are unknown: {cause}");
                project.faults.push(Diagnostic::warning(&file, Span::default(), "bad-descriptor", message));
            }
        }
    }
}

fn read(project: &mut Project, file: &Arc<SourceFile>, root: Node) {
    let elements = |name: &'static str, parent: &'static str| {
        let is_under = move |node: &Node| node.parent().is_some_and(|found| found.tag_name().name() == parent);
        let found = root.descendants().filter(move |node| node.tag_name().name() == name && is_under(node));
        found.filter_map(|node| Some((node.text().map(str::trim).filter(|text| !text.is_empty())?, node.range())))
    };
    if let Some((name, _)) = elements("name", "projectDescription").next() {
        project.name = name.to_owned();
    }
    let natures: Vec<_> =
        elements("nature", "natures").map(|(nature, _)| nature).chain(root.attribute("type")).collect();
    if let Some((_, kind)) = NATURES.iter().find(|(end, _)| natures.iter().any(|nature| nature.ends_with(end))) {
        project.kind = *kind;
    }
    for (name, range) in elements("project", "projects").chain(elements("libraryName", "sharedLibraryReference")) {
        if project.references.iter().all(|known| known.name != name) {
            let span = Span::new(range.start as u32, range.end as u32);
            let message = format!("{name}, which {} references, was not found", project.name);
            let mention = Diagnostic::warning(file, span, "missing-library", message)
                .with_help(format!("put {name} beside {}, or name its folder on the command line", project.name));
            project.references.push(Reference { name: name.to_owned(), mention: Some(mention), target: None });
        }
    }
}
