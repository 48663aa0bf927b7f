//! The list of exercises, and the grades.

use anstream::println;
use serde_json::json;

use super::{BOLD, DIM, GOOD, UNSURE};
use crate::commands::Session;
use crate::grade::Report;
use crate::progress::Progress;

pub(crate) fn list(session: &Session, progress: &Progress) {
    let width = session.exercises.iter().map(|e| e.id.len()).max();
    let width = width.unwrap_or(0);
    for exercise in &session.exercises {
        let (id, meta) = (&exercise.id, &exercise.meta);
        let started = session.work.is_started(exercise);
        let (style, state) = match (started, progress.passed(id)) {
            (true, true) => (GOOD, "solved"),
            (true, false) => (UNSURE, "started"),
            (false, _) => (DIM, "new"),
        };
        let entry = progress.exercises.get(id).filter(|_| started);
        let points = format!("{}/{}", entry.map_or(0, |e| e.score), exercise.max_score());
        let about = format!("{:<6} {:<9} {}", meta.kind, meta.grade, meta.title);
        println!("{id:<width$} {style}{state:<7}{style:#} {points:>5}  {about}");
    }
}

/// `reports` has one entry for each of the session's exercises.
pub(crate) fn grades(session: &Session, reports: &[Report], as_json: bool) {
    let graded: Vec<_> = session.exercises.iter().zip(reports).collect();
    let sum = |part: &[(_, &Report)]| {
        let add = |(score, max), &(_, r): &(_, &Report)| (score + r.score, max + r.max_score);
        part.iter().fold((0, 0), add)
    };
    let chapters = graded.chunk_by(|a, b| a.0.chapter == b.0.chapter);
    let chapters = chapters.map(|part| (part[0].0.chapter, sum(part)));
    let (score, max_score) = sum(&graded);

    if !as_json {
        for (name, (score, max_score)) in chapters {
            println!("{name:<22} {score:>4} of {max_score}");
        }
        println!("{BOLD}{:<22} {score:>4} of {max_score}{BOLD:#}", "total");
        return;
    }
    let chapters =
        chapters.map(|(id, (score, max))| json!({"id": id, "score": score, "max_score": max}));
    let exercises = graded.iter().map(|(exercise, report)| {
        let status = match &report.failure {
            _ if report.passed() => "passed",
            Some(_) => "failed",
            None if session.work.is_started(exercise) => "skipped",
            None => "not-started",
        };
        json!({
            "id": exercise.id,
            "title": exercise.meta.title,
            "chapter": exercise.chapter,
            "kind": exercise.meta.kind,
            "grade": exercise.meta.grade,
            "status": status,
            "score": report.score,
            "max_score": report.max_score,
            "tiers": report.tiers,
            "failure": report.failure,
        })
    });
    let document = json!({
        "version": 1,
        "score": score,
        "max_score": max_score,
        "chapters": chapters.collect::<Vec<_>>(),
        "exercises": exercises.collect::<Vec<_>>(),
    });
    println!("{document:#}");
}
