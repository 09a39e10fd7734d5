"""The main flows in Firefox, which restores forms and sessions in its own way. It needs geckodriver and selenium."""

import shutil
from contextlib import contextmanager

import pytest

import netspec

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
FIREFOX, DRIVER = shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="Firefox or geckodriver is not installed")

RESTORING = {"browser.startup.page": 3, "browser.sessionstore.restore_on_demand": False}


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def wait(self, selector="body[aria-busy=false]"):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, 60, 0.05).until(lambda _: self.find(selector))

    def visit(self, url):
        self.driver.get(url)
        self.wait()

    def click(self, *selectors):
        for selector in selectors:
            webdriver.ActionChains(self.driver, 0).click(self.find(selector)).perform()
            self.wait()

    def type(self, *keys, control=None):
        actions = webdriver.ActionChains(self.driver).send_keys(*keys)
        (
            actions.key_down(Keys.CONTROL).send_keys(control).key_up(Keys.CONTROL) if control else actions
        ).perform()
        self.wait()


@pytest.fixture
def start(tmp_path):
    """Each start uses the same profile, and goes on from the last session."""

    @contextmanager
    def running():
        (profile := tmp_path / "profile").mkdir(exist_ok=True)
        options = webdriver.FirefoxOptions()
        for argument in ("-headless", "--width=1280", "--height=900", "-profile", str(profile)):
            options.add_argument(argument)
        for name, value in RESTORING.items():
            options.set_preference(name, value)
        with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
            yield Firefox(driver)

    return running


def test_a_table_is_opened_predicted_and_saved(start, serve, car_path, tmp_path):
    (folder := tmp_path / "design").mkdir()
    rows = car_path.with_suffix(".csv").read_text().splitlines()
    (table := tmp_path / "few.csv").write_text("\n".join(rows[::17]) + "\n")
    with start() as firefox:
        firefox.visit(serve(folder / "few.toml"))
        firefox.find("#browse").send_keys(str(table))
        firefox.wait("#columns li")
        firefox.find("#columns li:last-child .predict").click()
        firefox.wait()
        firefox.click("#train", "#accept", "#save")
        assert firefox.find("#saved").text == "saved"
    assert netspec.load(folder / "few.toml").evaluate()["train"]["class"]["accuracy"] > 0.8


def test_typing_is_committed_and_survives_back_and_a_restored_session(start, serve, car_path):
    url, node = serve(car_path), '#stage [aria-label="{}"]'.format
    with start() as firefox:
        firefox.visit(url)
        firefox.click(node("costly"), "[aria-label=name]")
        firefox.type(control="a")
        firefox.type("dear")
        ends = (firefox.find(node(name)) for name in ("safety", "costly"))
        webdriver.ActionChains(firefox.driver, 0).drag_and_drop(*ends).perform()
        firefox.wait(node("safety to dear"))
        firefox.wait()
        firefox.click("[aria-label=threshold]")
        firefox.type(control="a")
        firefox.type("9", Keys.ESCAPE, control="a")
        firefox.type("7,5", control="s")
        saved = car_path.read_text()
        assert ("threshold = 7.5" in saved, "costly" in saved) == (True, False)
        firefox.find("[aria-label='connect to']").send_keys(Keys.DOWN, Keys.DOWN, Keys.TAB)
        firefox.click("#text")
        firefox.type(control=Keys.END)
        firefox.type("# unsaved")
        assert firefox.find("#saved").text == "unsaved"

        firefox.driver.get(url + "icon.svg")
        firefox.driver.back()
        firefox.wait()
        if firefox.find("#draft").is_displayed():  # unless the whole page was kept
            firefox.click("#restore")
        assert firefox.find("#saved").text == "unsaved"
    with start() as firefox:
        firefox.wait()
        assert firefox.driver.current_url == url
        firefox.click("#restore", "#save")
    assert car_path.read_text() == saved + "# unsaved"


def test_the_page_to_send_answers_for_its_controls_after_back_and_a_restored_session(start, tmp_path):
    inputs = {name: {"categories": ["p", "q", "r"]} for name in "ab"}
    node = {"activation": "linear", "from": {"a": [1, 2, 3], "b": [10, 20, 30]}}
    net = netspec.from_dict({"inputs": inputs, "nodes": {"y": node}, "outputs": ["y"]})
    netspec.convert(net, path := tmp_path / "net.html")
    (other := tmp_path / "other.html").write_text("<p>Elsewhere")

    def lists(firefox):
        firefox.wait("#outputs output")
        return firefox.driver.find_elements("css selector", "select")

    def assert_agreement(firefox):
        words = [each.find_element("css selector", ":checked").text for each in lists(firefox)]
        wanted = net.answer(dict(zip("ab", words, strict=True))).values["y"]
        assert float(firefox.find("#outputs output").text) == wanted

    with start() as firefox:
        firefox.driver.get(path.as_uri())
        for each, word in zip(lists(firefox), "pr", strict=True):
            each.send_keys(word)
        assert float(firefox.find("#outputs output").text) == 31
        firefox.driver.get(other.as_uri())
        firefox.driver.back()
        assert_agreement(firefox)
    with start() as firefox:
        assert_agreement(firefox)


def test_a_formula_is_typed_and_a_curve_is_dragged(start, serve, tmp_path):
    (path := tmp_path / "net.toml").write_text(
        'inputs = ["dose"]\noutputs = ["y"]\nnodes.h.from.dose = 1\nnodes.y.from.h.curve = [[0, 0], [1, 1]]\n'
    )
    with start() as firefox:
        firefox.visit(serve(path))
        firefox.click('#stage [aria-label="h"]', "#formula")
        firefox.type("k * dose", Keys.ENTER)
        firefox.click("#lacking button", "#stage [id$=_paper]")
        point = firefox.find('[aria-label="point 1"]')
        webdriver.ActionChains(firefox.driver, 0).drag_and_drop_by_offset(point, 0, -30).perform()
        firefox.type(control="s")
    saved = netspec.load(path).spec
    assert (saved.nodes["h"].formula, list(saved.parameters)) == ("k * dose", ["k"])
    assert 0.1 < saved.nodes["y"].sources["h"].curve[0][1] < 0.5
