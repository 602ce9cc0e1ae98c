import os


def test_an_edit_of_the_same_size_and_time_is_seen(user):
    user.add("Use npm")
    before = user.patterns_file.stat()
    user.patterns_file.write_bytes(user.patterns_file.read_bytes().replace(b"npm", b"bun"))
    os.utime(user.patterns_file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert user.found("bun") == ["Use bun"]
