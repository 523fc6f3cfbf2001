//! Turns a plan, in whatever form CI left it, into its JSON, which stays in memory.

use std::env;
use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, bail, ensure};
use kubeplan_environment::variable;

pub const STANDARD_INPUT: &str = "-";
const LOCK_FILE: &str = ".terraform.lock.hcl";

#[derive(Clone)]
pub struct Plan {
    pub path: PathBuf,
    pub format: PlanFormat,
    pub begins_as_a_plan: bool,
    pub begins_as_an_object: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlanFormat {
    /// Or anything else: the engine says what it is instead.
    Json,
    /// What `terraform plan -out` writes.
    Binary,
    /// What Atlantis saves in place of a plan that HCP Terraform made.
    Remote,
    /// With `gzip` or `zstd`.
    Compressed(&'static str),
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading plans")]
pub struct ReadFlags {
    /// Refuse a plan whose JSON is larger.
    #[arg(long, value_name = "BYTES", env = "KUBEPLAN_MAX_PLAN_BYTES", default_value_t = 256 << 20)]
    max_plan_bytes: u64,
    /// The program that made a binary plan [default: terraform, or tofu if the lock file is OpenTofu's]
    #[arg(long, value_name = "PROGRAM", env = "KUBEPLAN_TERRAFORM")]
    terraform: Option<String>,
    /// The folder to run `show -json` in [default: the plan's folder if it is a Terraform module, otherwise the current
    /// folder]
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
}

impl Plan {
    pub fn at(path: &Path) -> anyhow::Result<Self> {
        let mut start = Vec::new();
        // A pipe can be read only once.
        if path != Path::new(STANDARD_INPUT) && fs::metadata(path).with_context(|| unreadable(path))?.is_file() {
            start = File::open(path).and_then(start_of).with_context(|| unreadable(path))?;
        }
        let format = PlanFormat::of(&start);
        if let PlanFormat::Compressed(encoding) = format {
            start = unpacked_start(path, encoding).unwrap_or_default();
        }
        let text = encoding_rs::UTF_8.decode(&start).0;
        Ok(Plan {
            path: path.to_owned(),
            format,
            begins_as_a_plan: text.contains("\"format_version\""),
            begins_as_an_object: text.trim_start().starts_with('{'),
        })
    }

    pub fn json(&self, flags: &ReadFlags) -> anyhow::Result<Vec<u8>> {
        match self.format {
            PlanFormat::Remote => bail!(
                "{} holds the text output of a remote run, not a plan. Download the run's JSON plan from HCP \
                 Terraform's API, and use that file.",
                self.path.display()
            ),
            PlanFormat::Binary => flags.show(&self.path),
            _ if self.path == Path::new(STANDARD_INPUT) => {
                ensure!(
                    !io::stdin().is_terminal(),
                    "standard input is a terminal; pipe a plan in, as in: terraform show -json tfplan | kubeplan \
                     review -"
                );
                flags.read(io::stdin().lock(), 0).context("cannot read standard input")
            }
            _ => {
                let read = |file: File| flags.read(&file, file.metadata()?.len());
                File::open(&self.path).and_then(read).with_context(|| unreadable(&self.path))
            }
        }
    }
}

impl PlanFormat {
    fn of(start: &[u8]) -> Self {
        match start {
            // A zip archive whose first entry is the plan.
            [b'P', b'K', 3, 4, ..] if start.get(30..36) == Some(b"tfplan") => PlanFormat::Binary,
            // OpenTofu's encrypted plan. Its state looks the same, but has a lineage.
            [b'{', ..] if says(start, "\"encrypted_data\"") && !says(start, "\"lineage\"") => PlanFormat::Binary,
            _ if start.starts_with(b"Atlantis: this plan was created by remote ops") => PlanFormat::Remote,
            [0x1f, 0x8b, ..] => PlanFormat::Compressed("gzip"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => PlanFormat::Compressed("zstd"),
            _ => PlanFormat::Json,
        }
    }
}

fn start_of(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(1024).read_to_end(&mut start).map(|_| start)
}

fn unpacked_start(path: &Path, encoding: &str) -> io::Result<Vec<u8>> {
    match encoding {
        "gzip" => start_of(flate2::read::GzDecoder::new(File::open(path)?)),
        _ => start_of(zstd::Decoder::new(File::open(path)?)?),
    }
}

fn says(start: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(start).contains(text)
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

fn is_module(folder: &Path) -> bool {
    let is_sign = |name: &str| [".terraform", ".tf", ".tofu"].iter().any(|sign| name.ends_with(sign));
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| is_sign(&entry.file_name().to_string_lossy()))
}

/// The setup-terraform and setup-opentofu actions put a wrapper on PATH that copies all output, and so every secret in
/// the plan, into the step's outputs. This is the program behind that wrapper, if there is one.
fn unwrapped(program: &str) -> PathBuf {
    let folder = match program {
        "terraform" => variable("TERRAFORM_CLI_PATH"),
        "tofu" => variable("TOFU_CLI_PATH"),
        _ => None,
    };
    let wrapped = folder.map(|folder| Path::new(&folder).join(format!("{program}-bin{}", env::consts::EXE_SUFFIX)));
    wrapped.filter(|path| path.is_file()).unwrap_or_else(|| program.into())
}

impl ReadFlags {
    /// Decompresses what is compressed. `size` is that of the input, or 0 if it is not known.
    fn read(&self, mut input: impl Read, size: u64) -> io::Result<Vec<u8>> {
        let limit = self.max_plan_bytes;
        let too_large =
            || io::Error::other(format!("it is larger than {limit} bytes; --max-plan-bytes raises that limit"));
        if size > limit {
            return Err(too_large());
        }
        let start = start_of(&mut input)?;
        let whole = start.as_slice().chain(input);
        let source: Box<dyn Read> = match PlanFormat::of(&start) {
            PlanFormat::Compressed("gzip") => Box::new(flate2::read::MultiGzDecoder::new(whole)),
            PlanFormat::Compressed(_) => Box::new(zstd::Decoder::new(whole)?),
            _ => Box::new(whole),
        };
        let mut json = Vec::with_capacity(size as usize + 1);
        source.take(limit.saturating_add(1)).read_to_end(&mut json)?;
        if json.len() as u64 > limit { Err(too_large()) } else { Ok(json) }
    }

    /// The JSON holds secrets, so it goes from the program straight into memory.
    fn show(&self, plan: &Path) -> anyhow::Result<Vec<u8>> {
        let plan = path::absolute(plan)?;
        let beside = plan.parent().filter(|folder| is_module(folder));
        let folder = self.chdir.as_deref().or(beside).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "there is no folder {}; check --chdir", folder.display());
        let (program, mut child) = self.start(&plan, folder)?;
        let json = self.read(child.stdout.take().expect("the output is piped"), 0);
        let status = child.wait()?;
        let json = json.with_context(|| unreadable(&plan))?;
        ensure!(
            status.success(),
            "`{program} show -json` failed in {}. That command needs the same version and the same initialised \
             folder that made the plan. Choose them with --terraform and --chdir.",
            path::absolute(folder)?.display()
        );
        Ok(json)
    }

    fn start(&self, plan: &Path, folder: &Path) -> anyhow::Result<(String, Child)> {
        let programs = self.programs(folder);
        for program in &programs {
            let mut command = Command::new(unwrapped(program));
            command.args(["show", "-json"]).arg(plan).current_dir(folder).env_remove("KUBEPLAN_TOKEN");
            command.env_remove("KUBEPLAN_FINGERPRINT_KEY");
            match command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn() {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                started => return Ok((program.clone(), started.with_context(|| format!("cannot run {program}"))?)),
            }
        }
        bail!(
            "reading a binary plan needs {}, which is not on PATH. Install the program, or use the output of \
             `terraform show -json` instead.",
            programs.join(" or ")
        )
    }

    fn programs(&self, folder: &Path) -> Vec<String> {
        if let Some(program) = self.terraform.clone().filter(|program| !program.is_empty()) {
            return vec![program];
        }
        let is_tofu = match variable("ATLANTIS_TERRAFORM_DISTRIBUTION") {
            Some(distribution) => distribution.contains("tofu"),
            None => fs::read_to_string(folder.join(LOCK_FILE)).is_ok_and(|lock| lock.contains("registry.opentofu.org")),
        };
        let names = if is_tofu { ["tofu", "terraform"] } else { ["terraform", "tofu"] };
        // Atlantis keeps each version under a name of its own.
        let pinned = variable("ATLANTIS_TERRAFORM_VERSION").map(|version| format!("{}{version}", names[0]));
        pinned.into_iter().chain(names.map(str::to_owned)).collect()
    }
}
