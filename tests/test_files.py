"""The guard against overwriting."""

import pytest

from netspec.errors import NetspecError
from netspec.files import digest, refuse_unsealed, sealed

SVG = b"<svg/>\n"
SPEC = sealed(b"format = 1\n\n", "# {}\n")
SEALED_BY_0_1_0 = SVG + b"<!-- netspec checksum %b -->\n" % digest(SVG).encode()


@pytest.mark.parametrize("content", [SPEC, sealed(SVG), SEALED_BY_0_1_0, sealed(b"<pre>\n%b</pre>\n" % SPEC)])
def test_a_sealed_file_may_be_replaced_until_it_is_edited(tmp_path, content):
    path = tmp_path / "result"
    for unedited in (content, content.replace(b"\n", b"\r\n")):
        path.write_bytes(unedited)
        refuse_unsealed(path)
    for edited in (b"mine\n" + content, content + b"mine\n"):
        path.write_bytes(edited)
        with pytest.raises(NetspecError, match="not replaced"):
            refuse_unsealed(path)
