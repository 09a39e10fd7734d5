"""What a reader could not read in a page: text that is too small, or cut off."""

# Text in a box that scrolls sideways must lie within its own picture, and all other text within the window too.
FAULTS = """() => {
    const faults = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const width = document.documentElement.clientWidth;
    if (document.documentElement.scrollWidth > width) faults.push('the page scrolls sideways');
    for (let node; node = walker.nextNode();) {
        const parent = node.parentElement, text = node.data.trim(), range = new Range();
        range.selectNodeContents(node);
        const box = range.getBoundingClientRect(), picture = parent.closest('svg');
        if (!text || !box.width || !parent.checkVisibility()) continue;
        const matrix = picture && parent.getScreenCTM();
        const size = parseFloat(getComputedStyle(parent).fontSize) * (matrix ? Math.hypot(matrix.a, matrix.b) : 1);
        if (size < 11) faults.push(`${size.toFixed(1)} px: ${text}`);
        const frame = (picture ?? parent.closest('td, th') ?? document.body).getBoundingClientRect();
        const beyond = Math.max(frame.left - box.left, box.right - frame.right,
            frame.top - box.top, box.bottom - frame.bottom);
        if (beyond > 1 || (box.right > width && !parent.closest('.scroll'))) faults.push(`cut off: ${text}`);
    }
    return faults;
}"""
