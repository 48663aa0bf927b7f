//! Finds the paths in one source file.
//!
//! It reads tokens, because a syntax tree leaves the bodies and arguments of macros unparsed.
//! Comments have no tokens and doc comments become strings, so neither yields a path.

use anyhow::{Result, anyhow};
use proc_macro2::TokenTree::{Group, Ident, Punct};
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

/// A path's names. Outside the parser they start at the crate's root and leave out `crate`.
pub(super) type Segments = Vec<String>;

/// What a file says about other modules. Each number is a line.
#[derive(Default)]
pub(super) struct Scan {
    /// The paths that start with `crate`, `$crate`, `super` or `self`.
    pub(super) paths: Vec<(usize, Segments)>,
    pub(super) imports: Vec<Export>,
    pub(super) exported_macros: Vec<Export>,
    /// The modules that are declared with `#[macro_use]`.
    pub(super) macro_use: Vec<(usize, String)>,
    pub(super) extern_crate_self: Vec<usize>,
}

/// A second path to an item.
pub(super) struct Export {
    pub(super) name: Segments,
    pub(super) target: Segments,
    /// The part of `target` up to the first name written, if that could be another crate's.
    pub(super) first_name: Option<Segments>,
}

/// Scans `text`, which is the module at `scope`.
pub(super) fn file(text: &str, scope: &[String]) -> Result<Scan> {
    let stream = text.parse::<TokenStream>();
    let stream = stream.map_err(|error| anyhow!("line {}: {error}", error.span().start().line))?;
    let mut scan = Scan::default();
    scan.stream(stream, scope);
    Ok(scan)
}

impl Scan {
    fn stream(&mut self, stream: TokenStream, scope: &[String]) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = match rest {
                [Ident(word), Group(group), after @ ..]
                    if word == "pub" && is_visibility(group.stream()) =>
                {
                    after
                }
                [Ident(a), Ident(b), Ident(name), after @ ..] if a == "extern" && b == "crate" => {
                    if name == "self" {
                        self.extern_crate_self.push(line(first));
                    }
                    after
                }
                // The `$` is for a module that a macro names.
                [Ident(word), Ident(name), Group(body), after @ ..]
                | [Ident(word), Punct(_), Ident(name), Group(body), after @ ..]
                    if word == "mod" =>
                {
                    self.stream(body.stream(), &child(scope, name));
                    after
                }
                [Punct(hash), Group(attribute), item @ ..] if hash.as_char() == '#' => {
                    self.attribute(attribute.stream(), item, scope);
                    after
                }
                [Ident(word), ..] if word == "use" => self.paths(after, scope, true),
                [Ident(word), ..] if is_path_keyword(&word.to_string()) => {
                    self.paths(rest, scope, false)
                }
                [Group(group), ..] => {
                    self.stream(group.stream(), scope);
                    after
                }
                _ => after,
            };
        }
    }

    fn attribute(&mut self, attribute: TokenStream, item: &[TokenTree], scope: &[String]) {
        let Some(Ident(word)) = attribute.into_iter().next() else {
            return;
        };
        if word == "macro_export"
            && let Some(name) = name_after("macro_rules", item)
        {
            self.exported_macros.push(Export {
                name: vec![name.clone()],
                target: child(scope, name),
                first_name: None,
            });
        } else if word == "macro_use"
            && let Some(name) = name_after("mod", item)
        {
            let module = child(scope, name).join("::");
            self.macro_use.push((word.span().start().line, module));
        }
    }

    /// Records the path or `use` tree at the start of `tokens`, and returns what follows it.
    fn paths<'t>(
        &mut self,
        tokens: &'t [TokenTree],
        scope: &[String],
        is_import: bool,
    ) -> &'t [TokenTree] {
        let mut leaves = Vec::new();
        let rest = tree(tokens, Vec::new(), &mut leaves);
        for leaf in leaves {
            let (Some(first), Some(last)) = (leaf.written.first(), leaf.written.last()) else {
                continue;
            };
            let target = from_root(scope, &leaf.written);
            let is_ours = is_path_keyword(first);
            if is_import && last != "*" {
                let own_name = target.last().unwrap_or(last);
                self.imports.push(Export {
                    name: child(scope, leaf.rename.as_ref().unwrap_or(own_name)),
                    target: target.clone(),
                    first_name: (!is_ours).then(|| child(scope, first)),
                });
            }
            // A lone `self` is a method's receiver.
            if is_ours && leaf.written != ["self"] {
                self.paths.push((leaf.line, target));
            }
        }
        rest
    }
}

/// One path of a `use` tree.
struct Leaf {
    line: usize,
    written: Segments,
    rename: Option<String>,
}

/// Parses a `use` tree, of which a plain path is the simplest case, and returns what follows.
fn tree<'t>(
    mut tokens: &'t [TokenTree],
    mut written: Segments,
    leaves: &mut Vec<Leaf>,
) -> &'t [TokenTree] {
    let line = tokens.first().map_or(0, line);
    let mut rename = None;
    loop {
        match tokens {
            [Punct(dollar), after @ ..] if dollar.as_char() == '$' && written.is_empty() => {
                tokens = after;
                continue;
            }
            [Group(group), after @ ..] if group.delimiter() == Delimiter::Brace => {
                let inside: Vec<_> = group.stream().into_iter().collect();
                for branch in inside.split(|token| is_punct(token, ',')) {
                    if !branch.is_empty() {
                        tree(branch, written.clone(), leaves);
                    }
                }
                return after;
            }
            [Ident(name), after @ ..] => {
                written.push(name.to_string().trim_start_matches("r#").to_owned());
                tokens = after;
            }
            [star, after @ ..] if is_punct(star, '*') => {
                written.push("*".into());
                tokens = after;
            }
            // The path starts with `::`, so it is another crate's. No module has an empty name.
            [colon, ..] if is_punct(colon, ':') && written.is_empty() => {
                written.push(String::new());
            }
            _ => break,
        }
        match tokens {
            [Punct(a), b, after @ ..]
                if a.as_char() == ':' && a.spacing() == Spacing::Joint && is_punct(b, ':') =>
            {
                tokens = after;
            }
            [Ident(word), Ident(name), ..] if word == "as" => {
                rename = Some(name.to_string());
                break;
            }
            _ => break,
        }
    }
    leaves.push(Leaf {
        line,
        written,
        rename,
    });
    tokens
}

fn from_root(scope: &[String], written: &[String]) -> Segments {
    let mut path = scope.to_vec();
    for segment in written {
        match segment.as_str() {
            "crate" => path.clear(),
            "super" => path.truncate(path.len().saturating_sub(1)),
            "self" => {}
            _ => path.push(segment.clone()),
        }
    }
    path
}

/// Returns the name that follows `keyword` in the item at the start of `tokens`.
fn name_after(keyword: &str, tokens: &[TokenTree]) -> Option<String> {
    let item = tokens.iter().take_while(|token| !is_punct(token, ';'));
    let mut words = item.filter(|token| matches!(token, Ident(_)));
    words.find(|word| word.to_string() == keyword)?;
    words.next().map(ToString::to_string)
}

/// Tells `pub(crate)` and `pub(in path)` from a public field whose type is a tuple.
fn is_visibility(inside: TokenStream) -> bool {
    let words: Vec<_> = inside.into_iter().map(|token| token.to_string()).collect();
    match &words[..] {
        [word] => is_path_keyword(word),
        [word, ..] => word == "in",
        [] => false,
    }
}

fn is_path_keyword(word: &str) -> bool {
    matches!(word, "crate" | "super" | "self")
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, Punct(punct) if punct.as_char() == character)
}

fn child(scope: &[String], name: impl ToString) -> Segments {
    [scope, &[name.to_string()]].concat()
}

fn line(token: &TokenTree) -> usize {
    token.span().start().line
}
