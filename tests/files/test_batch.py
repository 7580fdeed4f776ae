import shutil

import pytest

from facevote.files.batch import plan_batch
from facevote.files.threads import ahead


def errors(batch):
    return " ".join(map(str, batch.errors))


@pytest.mark.parametrize("link", ["same", "symlink_to", "hardlink_to"])
def test_an_input_is_never_the_output(photo, link):
    other = photo if link == "same" else photo.with_name("link.jpg")
    if link != "same":
        getattr(other, link)(photo)
    for source, output in ((photo, other), (other, photo), (photo, photo.parent), (photo.parent, photo.parent)):
        batch = plan_batch([str(source)], str(output), overwrite=True)
        assert not batch.items and "also an input" in errors(batch)


def test_another_file_is_replaced_only_on_request(photo):
    (output := photo.with_name("old.jpg")).touch()
    assert "exists already" in errors(plan_batch([str(photo)], str(output)))
    assert plan_batch([str(photo)], str(output), overwrite=True).items[0].output == output


def test_a_folder_is_mirrored_and_no_two_outputs_are_one(photo, clip, tmp_path):
    (folder := tmp_path / "in" / "sub").mkdir(parents=True)
    for name in ("a.jpg", "A.JPG", "a", ".hidden.jpg"):
        shutil.copy(photo, folder / name)
    for name in ("b.dat", "b.dat.mp4"):
        shutil.copy(clip, folder.parent / name)
    (folder / "notes.txt").write_text("no picture")
    (folder / "loop").symlink_to(folder.parent)
    (output := folder.parent / "out").mkdir()
    shutil.copy(photo, output / "earlier.jpg")
    batch = plan_batch([str(folder.parent)], str(output))
    names = {item.output.relative_to(output).as_posix() for item in batch.items}
    assert names == {"b.dat.mp4", "b.dat-2.mp4", "sub/A.JPG", "sub/a-2.jpg", "sub/a-3.jpg"}
    assert [source.path.name for source in batch.skipped] == ["loop", "notes.txt"] and not batch.errors


def test_an_output_of_the_wrong_kind_is_refused_before_any_work(photo, clip, tmp_path):
    assert ".png" in errors(plan_batch([str(photo)], str(tmp_path / "a.mp4")))
    assert ".mkv" in errors(plan_batch([str(clip)], str(tmp_path / "a.png")))


def test_an_output_folder_may_be_named_like_a_camera(photo, monkeypatch):
    monkeypatch.chdir(photo.parent)
    assert plan_batch(["."], "001").items[0].output.parts == ("001", "photo.jpg")


def test_a_camera_is_refused_without_its_password():
    text = errors(plan_batch(["rtsp://user:hunter2@127.0.0.1:1/door", "rtps://user:hunter2@127.0.0.1:1/door"]))
    assert "facevote run" in text and "hunter2" not in text


def test_items_before_a_failure_are_kept():
    def items():
        yield from range(5)
        raise ZeroDivisionError

    drawn = []
    with pytest.raises(ZeroDivisionError):
        drawn.extend(ahead(items(), 3))
    assert drawn == [0, 1, 2, 3, 4]
