"""What a user does on the designer's page, with real keys and clicks."""


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def shape(page, name):
    return page.locator(f'#stage [role=button][aria-label="{name}"]')


def field(page, label):
    return page.get_by_label(label, exact=True)


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()
        settle(page)


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)
    settle(page)


def click_edge(page, name):
    point = shape(page, name).evaluate("""(edge) => {
        const line = edge.querySelector(".line");
        const { x, y } = line.getPointAtLength(line.getTotalLength() / 2).matrixTransform(line.getScreenCTM());
        return [x, y];
    }""")
    page.mouse.click(*point)


def drag(page, source, target):
    """By position, so the picture may be redrawn under the pointer."""
    start, end = (shape(page, name).evaluate(_MIDDLE) for name in (source, target))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()
    settle(page)


_MIDDLE = """(node) => {
    const { x, y, width, height } = node.querySelector(".card").getBoundingClientRect();
    return [x + width / 2, y + height / 2];
}"""


def write(page, label, value):
    """Type over a field, and stay in it."""
    field(page, label).select_text()
    page.keyboard.type(value)


def pull(page, label, pixels):
    """Take a curve's point so far up, and keep the button down."""
    field(page, label).hover()
    box = field(page, label).bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 - pixels)
    settle(page)


def pick(page, label, option):
    field(page, label).select_option(option)
    settle(page)


def enter(page, label, value):
    write(page, label, value)
    keys(page, "Enter")


def text_of(page):
    """The pane draws only the lines in view."""
    return page.evaluate("import('./editor.js').then(({ editor }) => editor.text)")


def retype(page, text):
    page.click("#text-tab")
    page.click(".cm-content")
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)
    settle(page)
