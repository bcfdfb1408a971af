//! Runs the commands that a page of the manual prints.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use super::*;

/// A shell that runs the code blocks under these headings of `page` in `folder`, and stops at the
/// first command that fails, even inside a pipe.
pub fn as_printed(project: &Project, page: &str, headings: &[&str], folder: &Path) -> Command {
    let text = fs::read_to_string(repository(page)).unwrap();
    let mut script = String::new();
    for heading in headings {
        let mut sections = text.split("\n## ");
        let section = sections.find(|it| it.starts_with(heading)).unwrap();
        let blocks: Vec<_> = section.split("```sh\n").skip(1).collect();
        assert!(!blocks.is_empty(), "{heading} has no commands");
        script.extend(blocks.iter().map(|it| it.split_once("```").unwrap().0));
    }
    let (cluster, bin) = (&project.site.cluster, folder.join("bin"));
    fs::create_dir(&bin).unwrap();
    for (name, command) in [
        ("kubectl", cluster.kubectl()),
        ("oc", cluster.oc()),
        ("rolloutd", rolloutd()),
    ] {
        symlink(command.get_program(), bin.join(name)).unwrap();
    }
    let kubeconfig = folder.join("kubeconfig");
    let mut settings: Value =
        serde_json::from_slice(&fs::read(cluster.admin_kubeconfig()).unwrap()).unwrap();
    settings["contexts"][0]["context"]["namespace"] = json!(project.namespace);
    fs::write(&kubeconfig, settings.to_string()).unwrap();
    let mut shell = Command::new("bash");
    shell
        .args(["-euxo", "pipefail", "-c", &script])
        .current_dir(folder)
        .env("HOME", folder)
        .env("KUBECONFIG", kubeconfig)
        .env(
            "PATH",
            format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()),
        );
    shell
}
