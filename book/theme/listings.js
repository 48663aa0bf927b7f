// Output that is set out in columns would be scrambled by wrapping on a phone.
for (const code of document.querySelectorAll("code.language-console, code.language-sh")) {
    code.classList.toggle("columns", /\S {4,}\S|^ {8}/m.test(code.textContent));
}

// The guide's listings are cut from the middle of functions, so take off the indent that
// their lines share. A chapter's keep theirs, which shows where to type them.
if (/\/guide\/[^/]*$/.test(location.pathname)) {
    for (const code of document.querySelectorAll("pre > code.language-rust")) {
        const indents = code.textContent.match(/^ *(?=\S)/gm) ?? [""];
        const shared = Math.min(...indents.map((spaces) => spaces.length));
        code.innerHTML = code.innerHTML.replace(new RegExp(`^ {${shared}}`, "gm"), "");
    }
}
