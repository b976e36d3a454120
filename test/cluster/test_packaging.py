"""Each way of getting wfresume installs, away from the checkout, something that works."""

import json
import re
import zipfile
from pathlib import Path

import pytest

from harness import ROOT, Cluster, Clusters, Database
from harness import distribution_server, pg_config, run, server_directory

needs_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")


def default_version(control: Path) -> str:
    [version] = re.findall(r"^default_version = '(.*)'", control.read_text(), re.MULTILINE)
    return str(version)


def run_first_example(db: Database, readme: Path, schema: str = "public") -> None:
    example = re.findall(r"^```sql\n(.*?)^```", readme.read_text(), re.MULTILINE | re.DOTALL)[0]
    script = (
        f"CREATE EXTENSION wfresume SCHEMA {schema};\nSET search_path = {schema};\n"
        + example.replace("CREATE EXTENSION wfresume;", "")
    )
    db.run("psql", "-X", "-v", "ON_ERROR_STOP=1", input=script)
    assert db.value(f"SELECT count(*) FROM {schema}.wf_history WHERE event = 'decided'") > 0


@pytest.fixture
def prefix() -> Path:
    """The root of a copy of the server that has no wfresume."""
    directory = server_directory()
    run(ROOT / "test/support/copy-server", directory, umask=0o022)
    assert not list(directory.rglob("wfresume.*"))
    return directory


def check_installation(clusters: Clusters, prefix: Path, readme: Path) -> Cluster:
    cluster = clusters(bindir=Path(f"{prefix}{pg_config('--bindir')}"))
    db = cluster.create_database(extension=False)
    libraries = db.value("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'")
    assert Path(libraries).is_relative_to(prefix)
    run_first_example(db, readme)
    return cluster


def make_install(source: Path, prefix: Path) -> None:
    # Unoptimised only because that is several times quicker to build.
    run("make", "-C", source, "-j2", "install", f"DESTDIR={prefix}", "OPTIMIZE=-O0", umask=0o022)


@needs_git
def test_pgxn_archive(clusters: Clusters, prefix: Path, tmp_path: Path) -> None:
    run("make", "-C", ROOT, "dist", f"DISTDIR={tmp_path}")
    [archive] = tmp_path.glob("*.zip")
    with zipfile.ZipFile(archive) as contents:
        contents.extractall(tmp_path)
    source = tmp_path / archive.stem
    meta = json.loads((source / "META.json").read_text())
    assert archive.name == f"{meta['name']}-{meta['version']}.zip"
    make_install(source, prefix)
    check_installation(clusters, prefix, source / "README.md")


@needs_git
def test_git_clone(clusters: Clusters, prefix: Path, tmp_path: Path) -> None:
    run("git", "clone", ROOT.as_uri(), tmp_path)
    make_install(tmp_path, prefix)
    cluster = check_installation(clusters, prefix, tmp_path / "README.md")
    report = cluster.run("make", "-C", tmp_path, "installcheck", "ISOLATION=start_races").stdout
    assert len(re.findall(r"All \d+ tests passed", report)) == 2
    assert run("git", "-C", tmp_path, "status", "--porcelain").stdout == ""


def test_debian_package(clusters: Clusters, server: Cluster, prefix: Path, tmp_path: Path) -> None:
    if not distribution_server():
        pytest.skip("the package is for the distribution's server")
    run("make", "-C", ROOT, "deb", f"DISTDIR={tmp_path}")
    [package] = tmp_path.glob("*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert depends.startswith(f"postgresql-{server.major}, ") and "libc6" in depends
    run("dpkg-deb", "--extract", package, prefix)
    [readme] = prefix.glob("usr/share/doc/*/README.md")
    check_installation(clusters, prefix, readme)


def test_metadata_lists_every_extension_at_one_version() -> None:
    meta = json.loads((ROOT / "META.json").read_text())
    controls = [ROOT / "wfresume.control", *ROOT.glob("sql/*/*.control")]
    provided = {ROOT / entry["file"]: entry["version"] for entry in meta["provides"].values()}
    assert provided == {control: default_version(control) for control in controls}
    assert set(provided.values()) == {meta["version"]}


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1"])
def test_another_schema(server: Cluster, encoding: str) -> None:
    db = server.create_database(extension=False, options=f"TEMPLATE template0 ENCODING {encoding}")
    schema = '"Dépôt flows"'
    db.env["PGCLIENTENCODING"] = "UTF8"
    db.query(f"CREATE SCHEMA {schema}")
    run_first_example(db, ROOT / "README.md", schema)
    assert db.value("SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace") == 0

    # Qualified calls work with the schema off the search path, and names need not be ASCII.
    gate = {"name": "Révision", "type": "gate", "timeout": "1 day", "approvers": ["ZOË"]}
    db.query(f"SELECT {schema}.wf_define('café', %s)", [json.dumps({"stages": [gate]})])
    db.query(f"SELECT {schema}.wf_start('café', 'nº 1', actor => 'alice')")
    token = db.value(f"SELECT token FROM {schema}.wf_resume('café', 'nº 1', 'zoë')")
    db.query(f"SELECT {schema}.wf_decide(%s, 'approved', 'zoë')", [token])
    db.query(db.value(f"SELECT next_call FROM {schema}.wf_status('café', 'nº 1')"))
    assert db.value(f"SELECT state FROM {schema}.wf_items WHERE ref = 'nº 1'") == "completed"
    db.drop()
