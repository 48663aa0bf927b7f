//! The `.fig` format: one command a line, made of words and "quoted labels".

use std::collections::VecDeque;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""((?:[^"\\]|\\.)*)"|\S+"#).unwrap());

/// The concepts that have a colour of their own in `theme/figures.css`.
const KINDS: &[&str] = &[
    "carrier",
    "thread",
    "poller",
    "timer",
    "compensator",
    "pinned",
    "frame",
    "heap",
    "kernel",
    "plain",
];

pub(super) struct Script {
    lines: Vec<Line>,
}

pub(super) struct Line {
    number: usize,
    pub(super) command: String,
    tokens: VecDeque<Token>,
}

enum Token {
    Word(String),
    Label(String),
}

impl Script {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut lines = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
            let mut tokens = VecDeque::new();
            for token in TOKEN.captures_iter(rest) {
                tokens.push_back(match token.get(1) {
                    Some(label) => {
                        Token::Label(label.as_str().replace("\\n", "\n").replace("\\\"", "\""))
                    }
                    None if token[0].contains('"') => bail!("line {number}: unmatched quote"),
                    None => Token::Word(token[0].into()),
                });
            }
            lines.push(Line {
                number,
                command: command.into(),
                tokens,
            });
        }
        Ok(Self { lines })
    }

    /// Removes the first line with this command, and reads it with `read`.
    pub(super) fn take<T>(
        &mut self,
        command: &str,
        read: impl FnOnce(&mut Line) -> Result<T>,
    ) -> Result<Option<T>> {
        let index = self.lines.iter().position(|line| line.command == command);
        index
            .map(|index| self.lines.remove(index).read(read))
            .transpose()
    }

    /// Reads all remaining lines, in order.
    pub(super) fn each(self, mut read: impl FnMut(&mut Line) -> Result<()>) -> Result<()> {
        self.lines
            .into_iter()
            .try_for_each(|line| line.read(&mut read))
    }
}

impl Line {
    /// Anything that `read` leaves over is a mistake, most often a typo.
    fn read<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(&mut self).with_context(|| format!("line {}", self.number))?;
        if let Some(Token::Word(extra) | Token::Label(extra)) = self.tokens.front() {
            bail!(
                "line {}: `{}` does not take `{extra}`",
                self.number,
                self.command
            );
        }
        Ok(value)
    }

    /// Takes the next token if it is a word that `parse` accepts.
    pub(super) fn next_if<T>(&mut self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let Some(Token::Word(word)) = self.tokens.front() else {
            return None;
        };
        parse(word).inspect(|_| drop(self.tokens.pop_front()))
    }

    pub(super) fn word(&mut self, what: &str) -> Result<String> {
        self.next_if(|word| Some(word.into()))
            .with_context(|| format!("expected {what}"))
    }

    /// Takes the next token if it is a label.
    pub(super) fn label(&mut self) -> Option<String> {
        let Some(Token::Label(label)) = self.tokens.front() else {
            return None;
        };
        Some(label.clone()).inspect(|_| drop(self.tokens.pop_front()))
    }

    /// Takes the style words before the next label: any kind, any of `flags`,
    /// and `NAME=NUMBER` for any of `settings`.
    pub(super) fn style(&mut self, flags: &[&str], settings: &[&str]) -> Result<Style> {
        let mut style = Style::default();
        while let Some(word) = self.next_if(|word| Some(word.to_owned())) {
            if let Some((name, value)) = word.split_once('=').filter(|(n, _)| settings.contains(n))
            {
                let value = number(value).with_context(|| format!("`{word}` needs a number"))?;
                style.settings.push((name.into(), value));
            } else {
                ensure!(
                    KINDS.contains(&&*word) || flags.contains(&&*word),
                    "unknown word `{word}`; the styles here are {}",
                    [KINDS, flags, settings].concat().join(", ")
                );
                style.words.push(word);
            }
        }
        Ok(style)
    }
}

#[derive(Default)]
pub(super) struct Style {
    words: Vec<String>,
    settings: Vec<(String, f64)>,
}

impl Style {
    pub(super) fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    pub(super) fn get(&self, name: &str) -> Option<f64> {
        self.settings
            .iter()
            .find(|(found, _)| found == name)
            .map(|&(_, value)| value)
    }

    pub(super) fn inherit(&mut self, flag: &str, from: &Self) {
        if from.has(flag) {
            self.words.push(flag.into());
        }
    }

    pub(super) fn classes(&self) -> String {
        self.words.join(" ")
    }
}

pub(super) fn number(word: &str) -> Option<f64> {
    word.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Two numbers round a separator, as in `10,20` or `120x40`.
pub(super) fn pair(word: &str, separator: char) -> Option<(f64, f64)> {
    let (first, second) = word.split_once(separator)?;
    number(first).zip(number(second))
}
