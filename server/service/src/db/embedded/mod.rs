//! A private PostgreSQL, run from the installed binaries and reached over a Unix socket.

mod account;
mod binaries;

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{Read, Seek};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use account::Account;
use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const USER: &str = "kubeplan";
const TIMEOUT: Duration = Duration::from_secs(120);
const TIME_TO_STOP: Duration = Duration::from_secs(8);
const POLL: Duration = Duration::from_millis(20);

/// Runs the server until standard input closes, which it does however kubeplan ends, kill -9 included. A server that
/// was stopped or killed, as for want of memory, is started again until that works: its backends may hold on a moment.
const SUPERVISOR: &str = r#"
scratch=$1; shift
exec 3<&0
(read -r _ <&3; : >"$scratch/closed") & listener=$!
has_run=false
until [ -e "$scratch/closed" ]; do
  "$@" & server=$!
  (read -r _ <&3; while kill -INT "$server"; do sleep 1; done) & watcher=$!
  wait "$server"; status=$?
  kill "$watcher" 2>/dev/null
  [ "$status" -eq 0 ] || [ "$status" -gt 128 ] && has_run=true
  $has_run && [ ! -e "$scratch/closed" ] && sleep 1 || break
done
kill "$listener" 2>/dev/null
wait "$listener"
rm -rf -- "$scratch"
"#;

/// Stops when dropped. Starting and stopping block.
pub struct PrivatePostgres {
    supervisor: Child,
    scratch: PathBuf,
    _lock: Option<File>,
}

impl PrivatePostgres {
    /// Starts the database under this data folder, making it first if there is none.
    pub(crate) fn start(data_dir: &Path, binaries: Option<&Path>) -> Result<Self> {
        let data = data_dir.join("postgres");
        let binaries = Self::binaries(data_dir, binaries)?;
        let lock = lock(data_dir)?;
        let account = Account::for_data(&data)?;
        if !data.exists() {
            // Made aside, so that an interrupted first start leaves nothing half made.
            let unfinished = data_dir.join("postgres.new");
            if unfinished.exists() {
                fs::remove_dir_all(&unfinished)?;
            }
            initialise(&binaries, &account, &unfinished, &[])?;
            fs::rename(&unfinished, &data)?;
        }
        stop_predecessor(&data)?;
        let log =
            File::options().create(true).truncate(true).read(true).write(true).open(data_dir.join("postgres.log"));
        let mut postgres = Self::launch(&binaries, &account, &data, scratch(&account)?, log?, &[])?;
        postgres._lock = Some(lock);
        Ok(postgres)
    }

    /// Starts an empty database that is deleted when it stops.
    pub fn throwaway(binaries: Option<&Path>) -> Result<Self> {
        let binaries = binaries::find(binaries, None)?;
        let account = Account::for_data(Path::new(""))?;
        let scratch = scratch(&account)?;
        let data = scratch.join("postgres");
        initialise(&binaries, &account, &data, &["--no-sync"])?;
        let options = ["-c", "fsync=off", "-c", "max_connections=400"];
        Self::launch(&binaries, &account, &data, scratch, tempfile::tempfile()?, &options)
    }

    /// The URL of one of its databases. `postgres` is there from the start.
    pub fn url(&self, database: &str) -> String {
        url(&self.scratch, database)
    }

    /// Finds the programs that this data folder needs, and returns their folder.
    pub(crate) fn binaries(data_dir: &Path, given: Option<&Path>) -> Result<PathBuf> {
        let version = fs::read_to_string(data_dir.join("postgres/PG_VERSION"));
        binaries::find(given, version.ok().and_then(|text| text.trim().parse().ok()))
    }

    /// The URL of the database that a running server has started under this data folder.
    pub(crate) fn running_under(data_dir: &Path) -> Option<String> {
        let running = Postmaster::of(&data_dir.join("postgres")).filter(Postmaster::answers)?;
        Some(url(&running.sockets, "postgres"))
    }

    fn launch(
        binaries: &Path,
        account: &Account,
        data: &Path,
        scratch: PathBuf,
        mut log: File,
        options: &[&str],
    ) -> Result<Self> {
        let reachable = account.path_to(data)?;
        let mut command = account.command("/bin/sh");
        command.args(["-c", SUPERVISOR, "kubeplan-postgres"]).arg(&scratch).arg(binaries.join("postgres"));
        command.arg("-D").arg(&reachable.path).arg("-k").arg(&scratch).args(["-c", "listen_addresses="]).args(options);
        let supervisor = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log.try_clone()?).spawn()?;
        let mut postgres = PrivatePostgres { supervisor, scratch, _lock: None };

        let deadline = Instant::now() + TIMEOUT;
        while !Postmaster::of(data).is_some_and(|postmaster| postmaster.ready) {
            if postgres.supervisor.try_wait()?.is_some() || Instant::now() > deadline {
                let mut said = String::new();
                log.rewind().and_then(|()| log.read_to_string(&mut said))?;
                bail!("the private PostgreSQL did not start:\n{}", said.trim());
            }
            sleep(POLL);
        }
        Ok(postgres)
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        drop(self.supervisor.stdin.take());
        let deadline = Instant::now() + TIME_TO_STOP;
        while matches!(self.supervisor.try_wait(), Ok(None)) {
            if Instant::now() > deadline {
                // The supervisor keeps asking it to stop, and so does the next start.
                return tracing::warn!("the private PostgreSQL is still running");
            }
            sleep(POLL);
        }
    }
}

fn url(sockets: &Path, database: &str) -> String {
    format!("postgres://{USER}@localhost:5432/{database}?host={}&sslmode=disable", sockets.display())
}

fn lock(data_dir: &Path) -> Result<File> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(data_dir);
    let lock = created.and_then(|()| File::create(data_dir.join("lock")));
    let lock = lock.with_context(|| format!("cannot write to {}; set KUBEPLAN_DATA_DIR", data_dir.display()))?;
    ensure!(
        lock.try_lock().is_ok(),
        "another kubeplan is using {}; stop it, or set KUBEPLAN_DATA_DIR or DATABASE_URL",
        data_dir.display()
    );
    Ok(lock)
}

/// A private folder for the socket. It is under /tmp because a socket's path has about 100 bytes at most.
fn scratch(account: &Account) -> Result<PathBuf> {
    let private = Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("kubeplan-postgres-").permissions(private).tempdir_in("/tmp")?.keep();
    account.own(&folder)?;
    Ok(folder)
}

fn initialise(binaries: &Path, account: &Account, data: &Path, options: &[&str]) -> Result<()> {
    account.own(data)?;
    let reachable = account.path_to(data)?;
    let mut initdb = account.command(binaries.join("initdb"));
    initdb.args(["--username", USER, "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C"]);
    let output = initdb.args(options).arg(&reachable.path).output();
    let output = output.with_context(|| format!("cannot run {}/initdb", binaries.display()))?;
    ensure!(output.status.success(), "initdb failed:\n{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

/// The server of a kubeplan that was killed may still be on its way out, or have lost its supervisor.
fn stop_predecessor(data: &Path) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    // Only a socket that answers shows that the process id is still that server's.
    while let Some(predecessor) = Postmaster::of(data).filter(Postmaster::answers) {
        ensure!(
            Instant::now() < deadline,
            "an earlier PostgreSQL (process {}) did not stop; end that process and start kubeplan again",
            predecessor.pid
        );
        kill(predecessor.pid, Signal::SIGINT).ok();
        sleep(POLL * 5);
    }
    // PostgreSQL would take a reused process id for a running server. Its shared memory still guards the data.
    fs::remove_file(data.join("postmaster.pid")).ok();
    Ok(())
}

/// What a server says about itself in `postmaster.pid`.
struct Postmaster {
    pid: Pid,
    sockets: PathBuf,
    ready: bool,
}

impl Postmaster {
    fn of(data: &Path) -> Option<Self> {
        let text = fs::read_to_string(data.join("postmaster.pid")).ok()?;
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        Some(Postmaster {
            pid: Pid::from_raw(lines.first()?.parse().ok().filter(|pid| *pid > 1)?),
            sockets: lines.get(4)?.into(),
            ready: lines.get(7) == Some(&"ready"),
        })
    }

    fn answers(&self) -> bool {
        UnixStream::connect(self.sockets.join(".s.PGSQL.5432")).is_ok()
    }
}
