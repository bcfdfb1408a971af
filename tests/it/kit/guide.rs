//! Runs the commands that a page of the manual prints, and compares their output with the page's.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use regex::Regex;
use tempfile::TempDir;
use testbed::Tool;

use super::*;

pub struct Guide {
    text: String,
    variables: Vec<(String, String)>,
    /// The commands run here. As a clone does, it has the folders `deploy` and `examples`.
    pub folder: TempDir,
}

impl Guide {
    pub fn page(page: &str) -> Guide {
        let folder = tempfile::tempdir().unwrap();
        for name in ["deploy", "examples"] {
            symlink(repository(name), folder.path().join(name)).unwrap();
        }
        Guide {
            text: fs::read_to_string(repository(page)).unwrap(),
            variables: vec![],
            folder,
        }
    }

    /// Only the sections whose headings begin with these words, in this order.
    pub fn sections(page: &str, headings: &[&str]) -> Guide {
        let mut guide = Guide::page(page);
        let section = |heading: &&str| {
            let mut sections = guide.text.split("\n## ");
            sections.find(|it| it.starts_with(heading)).unwrap()
        };
        guide.text = headings.iter().map(section).collect();
        guide
    }

    /// Sets a variable that the page leaves to its reader.
    pub fn with(mut self, name: &str, value: &str) -> Guide {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds a file that the page takes its reader to have.
    pub fn file(self, name: &str, content: &str) -> Guide {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// The content of each code block in this language.
    pub fn blocks(&self, language: &str) -> Vec<&str> {
        let opening = format!("\n```{language}\n");
        let rests = self.text.split(&opening).skip(1);
        rests.map(|it| it.split_once("```").unwrap().0).collect()
    }

    pub fn commands(&self) -> String {
        self.blocks("sh").concat()
    }

    /// Stops at the first command that fails, even inside a pipe. Returns what the commands print,
    /// which has to include all the output that the page shows, in its order.
    #[track_caller]
    pub fn run(&self, project: &Project) -> String {
        assert_ne!(self.commands(), "");
        let printed = self.shell(project).succeeds();
        println!("{printed}");
        let all = comparable(&printed);
        let mut rest = all.as_str();
        let shown = comparable(&self.blocks("text").concat());
        let pieces = shown
            .lines()
            .flat_map(|line| line.split("..."))
            .map(str::trim);
        for words in pieces.filter(|it| !it.is_empty()) {
            assert_has(rest, words);
            rest = rest.split_once(words).unwrap().1;
        }
        printed
    }

    fn shell(&self, project: &Project) -> Command {
        let (cluster, home) = (&project.site.cluster, self.folder.path().join("home"));
        let bin = home.join("bin");
        fs::create_dir_all(&bin).unwrap();
        let tool = |tool: Tool| Command::new(tool.locate().unwrap());
        for (name, command) in [
            ("kubectl", cluster.kubectl()),
            ("oc", cluster.oc()),
            ("rolloutd", rolloutd()),
            ("helm", tool(Tool::Helm)),
            ("promtool", tool(Tool::Promtool)),
        ] {
            symlink(command.get_program(), bin.join(name)).unwrap();
        }
        let kubeconfig = home.join("kubeconfig");
        let mut settings: Value =
            serde_json::from_slice(&fs::read(cluster.admin_kubeconfig()).unwrap()).unwrap();
        settings["contexts"][0]["context"]["namespace"] = json!(project.namespace);
        fs::write(&kubeconfig, settings.to_string()).unwrap();
        let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell
            .args(["-euxo", "pipefail", "-c", &self.commands()])
            .current_dir(self.folder.path())
            .env("HOME", home)
            .env("KUBECONFIG", kubeconfig)
            .env("PATH", path)
            .envs(self.variables.iter().cloned());
        shell
    }
}

/// Leaves out what differs from run to run: times, counts of requests, and the widths of columns.
fn comparable(output: &str) -> String {
    let varying =
        Regex::new(r"\d{4}-\d\d-\d\d|\d\d:\d\d(:\d\d)?|\b\d+s\b|[\d.]+% of [\d,]*\d").unwrap();
    let spaces = Regex::new(" +").unwrap();
    spaces
        .replace_all(&varying.replace_all(output, "#"), " ")
        .into_owned()
}
