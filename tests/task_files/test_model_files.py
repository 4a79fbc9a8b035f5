"""Finding a model's files, and keeping an untrusted model to its own."""

import re

import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from own_robots import TERRIER

import canter
from canter import InputError
from canter.tasks.taskfile import model_files, sources
from canter.tasks.taskfile.gathering import gather
from canter.tasks.taskfile.sources import Sources

TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 {}\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def mjcf(inside):
    return f"<mujoco>{inside}</mujoco>"


def urdf(visual, collision):
    shape = '<{0}><geometry><mesh filename="{1}"/></geometry></{0}>'.format
    link = f'<link name="a">{shape("visual", visual)}{shape("collision", collision)}</link>'
    return f'<robot name="r">{link}<gazebo><plugin filename="x.so"/><a:b/></gazebo></robot>'


def test_a_gathered_model_is_the_one_that_mujoco_reads_from_disk(tmp_path):
    files = {
        "scene.xml": mjcf(
            '<compiler meshdir="art"/><include file="parts/assets.xml"/><worldbody>'
            '<include file="parts/body.xml"/><attach model="arm" body="b" prefix="x"/></worldbody>'
        ),
        "parts/assets.xml": mjcf(
            '<asset><mesh file="one/hull.obj"/><mesh name="other" file="two/hull.obj"/></asset>'
        ),
        "parts/body.xml": mjcf(
            '<body><joint/><geom type="mesh" mesh="hull"/><geom type="mesh" mesh="other"/></body>'
        ),
        "arm/arm.xml": mjcf(
            '<asset><mesh file="hull.obj"/></asset>'
            '<worldbody><body name="b"><geom type="mesh" mesh="hull"/></body></worldbody>'
        ),
        "art/one/hull.obj": TETRAHEDRON.format(1),
        "art/two/hull.obj": TETRAHEDRON.format(2),
        "arm/hull.obj": TETRAHEDRON.format(4),
    }
    model = '<asset><model name="arm" file="arm/arm.xml"/></asset><worldbody>'
    files["scene.xml"] = files["scene.xml"].replace("<worldbody>", model)
    scene = write(tmp_path / "a", files)
    gathered, stock = gather(scene, Sources(scene.parent)), mujoco.MjModel.from_xml_path(str(scene))
    for name, content in gathered.contents.items():
        (tmp_path / name).write_bytes(content)
    for ours in (gathered.compile(), gather(tmp_path / "robot.xml").compile()):
        assert ours.body_mass.tolist() == pytest.approx([0, 500, 4000 / 6])
        np.testing.assert_array_equal(ours.mesh_vert, stock.mesh_vert)


@pytest.mark.parametrize(
    ("address", "place"),
    [
        ("package://dog/meshes/leg.obj", "dog/meshes/leg.obj"),
        ("package://old_name/meshes/leg.obj", "dog/meshes/leg.obj"),
        ("package://parts/legs/leg.obj", "parts/legs/leg.obj"),
        ("package://dog/meshes/leg.dae", "dog/meshes/leg.obj"),
        ("..\\Meshes\\LEG.OBJ", "dog/meshes/leg.obj"),
    ],
)
def test_a_urdfs_meshes_are_found(tmp_path, address, place):
    files = {"dog/urdf/dog.urdf": urdf(address, address), place: TETRAHEDRON.format(1)}
    assert gather(write(tmp_path, files), Sources(tmp_path)).compile().nmeshvert == 4


@pytest.mark.parametrize(
    ("visual", "collision"),
    [
        ("package://arm/meshes/base.obj", "package://hand/meshes/base.obj"),
        ("package://arm/meshes/other.obj", "package://hand/meshes/base.obj"),
        ("../meshes/base.obj", "package://hand/meshes/base.obj"),
        ("package://left/meshes/base.obj", "package://right/meshes/base.obj"),
    ],
)
def test_a_mesh_is_not_replaced_by_another_of_its_name(tmp_path, visual, collision):
    files = {"arm/urdf/a.urdf": urdf(visual, collision), "arm/meshes/base.obj": ""}
    with pytest.raises(InputError, match=f"missing.*{re.escape(collision)}"):
        gather(write(tmp_path, files), Sources(tmp_path))


def test_one_file_serves_a_mesh_in_both_of_its_formats(tmp_path):
    text = urdf("package://old/meshes/leg.dae", "package://old/meshes/leg.obj")
    found = gather(write(tmp_path, {"a.urdf": text, "leg.obj": ""}), Sources(tmp_path))
    assert (list(found.assets), found.dropped) == (["leg.obj"], ())


def test_missing_meshes_are_listed(tmp_path):
    write(tmp_path, {"here.obj": TETRAHEDRON.format(1)})
    looks = gather(write(tmp_path, {"a.urdf": urdf("package://p/skin.dae", "here.obj")}))
    assert looks.dropped == ("package://p/skin.dae",)
    assert looks.compile().ngeom == 1
    with pytest.raises(InputError, match=re.escape("package://p/hull.stl")):
        gather(write(tmp_path, {"b.urdf": urdf("here.obj", "package://p/hull.stl")}))
    with pytest.raises(InputError, match=r"c\.xml, a\.stl, b\.png"):
        assets = '<include file="c.xml"/><asset><mesh file="a.stl"/><texture file="b.png"/></asset>'
        gather(write(tmp_path, {"m.xml": mjcf(assets)}))


@pytest.mark.parametrize(
    ("inside", "complaint"),
    [
        ('<include file="../other.xml"/>', "outside"),
        ('<include file="..\\other.xml"/>', "outside"),
        ('<include file="{outer}/other.xml"/>', "outside"),
        ('<asset><mesh file="../other.obj"/></asset>', "outside"),
        ('<asset><texture fileup="{outer}/other.obj"/></asset>', "outside"),
        ('<asset><model name="m" file="../other.xml"/></asset>', "outside"),
        ('<compiler assetdir=".."/><asset><mesh file="other.obj"/></asset>', "outside"),
        ('<asset><mesh file="link.obj"/></asset>', "links are not allowed"),
        ('<asset><mesh file="LINK.obj"/></asset>', "links are not allowed"),
        ('<include file="door/other.xml"/>', "links are not allowed"),
        ('<extension><plugin plugin="mujoco.pid"/></extension>', "plugins"),
    ],
)
def test_a_confined_model_cannot_reach_beyond_its_folder(tmp_path, inside, complaint):
    write(tmp_path, {"other.xml": mjcf(""), "other.obj": TETRAHEDRON.format(1)})
    model = write(tmp_path, {"upload/m.xml": mjcf(inside.format(outer=tmp_path))})
    (model.parent / "link.obj").symlink_to(tmp_path / "other.obj")
    (model.parent / "door").symlink_to(tmp_path)
    gather(model)  # the same is fine for one's own files
    with pytest.raises(InputError, match=complaint):
        canter.new_task(model, tmp_path / "t.toml", confine=model.parent)


def test_a_confined_task_file_cannot_name_a_model_elsewhere(tmp_path):
    text = f'version = 1\nmodel = "{TERRIER}"\ngoal.kind = "stand"'
    task = write(tmp_path, {"t.toml": text})
    with pytest.raises(InputError, match="outside"):
        canter.check_task(task, confine=tmp_path)
    with pytest.raises(InputError, match="outside"):
        canter.edit_task(task, {"reward.tilt": 1}, confine=tmp_path)


@pytest.fixture(scope="module")
def upload(tmp_path_factory):
    outer = tmp_path_factory.mktemp("outer")
    write(outer, {"x.obj": "outer", "a/x.obj": "outer", "upload/x.obj": "", "upload/a/x.obj": ""})
    return outer / "upload"


@given(
    st.lists(st.sampled_from(["..", ".", "a", "upload", "", "package:/"]), max_size=5), st.data()
)
def test_no_path_leads_out_of_the_folder(upload, parts, data):
    address = data.draw(st.sampled_from("/\\")).join([*parts, "x.obj"])
    text = data.draw(st.sampled_from([urdf(address, address), mjcf(f'<mesh file="{address}"/>')]))
    try:
        assets = gather(write(upload, {"a/m.xml": text}), Sources(upload)).assets
    except InputError as refusal:
        assert re.search("outside|missing", str(refusal))
    else:
        assert set(assets.values()) == {b""}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "not valid XML"),
        ("<sdf/>", "begins with <sdf>"),
        ('<robot><xacro:property name="a"/></robot>', "xacro"),
        ('<!DOCTYPE m [<!ENTITY a "b">]><mujoco/>', "entities"),
        (mjcf('<include file="m.xml"/>'), "includes itself"),
        (mjcf("<a>" * 300 + "</a>" * 300), "over 200 deep"),
        (mjcf(f"<worldbody>{'<body/>' * 300}</worldbody>"), "300 bodies, and Canter takes 256"),
        (mjcf('<option timestep="0"/>'), "time step of 0"),
        (mjcf('<worldbody><body pos="inf 0 0"/></worldbody>'), "infinity in body_pos"),
        (mjcf('<size memory="1G"/>'), "over 512 MiB"),
        (mjcf('<!-- a -- b\n -->\n<worldbody><geom size="x"/></worldbody>'), "line 3 of m.xml"),
    ],
)
def test_a_bad_model_is_refused_by_name(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        gather(write(tmp_path, {"m.xml": text})).compile()


def test_joints_files_and_bytes_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(model_files, "MOST_JOINTS", 7)
    with pytest.raises(InputError, match="8 joints"):
        gather(TERRIER).compile()
    monkeypatch.setattr(sources, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="fewer or coarser"):
        gather(TERRIER)
    with pytest.raises(InputError, match="over 1,000 files"):
        monkeypatch.undo()
        gather(write(tmp_path, {"m.xml": mjcf('<include file="p.xml"/>' * 1000), "p.xml": "<a/>"}))


@pytest.mark.parametrize(
    ("encoding", "padding"), [("utf-8-sig", ""), ("utf-16", ""), ("utf-8", "\0")]
)
def test_a_model_from_another_editor_is_the_same(tmp_path, encoding, padding):
    (path := tmp_path / "A.URDF").write_text(
        TERRIER.read_text() + padding, encoding, newline="\r\n"
    )
    assert gather(path).xml == gather(TERRIER).xml
