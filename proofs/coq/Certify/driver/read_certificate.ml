(* Certificates. This file is not trusted: the theorems hold for whatever it returns. *)
open Proved
open Words

let rankings words =
  let step (ranking, later) = function
    | "/" -> ([], ranking :: later)
    | word -> (optional word :: ranking, later)
  in
  let first, later = List.fold_left step ([], []) (List.rev words) in
  first :: later

let account kind words =
  match (kind, rankings words) with
  | "cache", [ stable; lost ] -> Cache (stable, lost)
  | "cut", order :: cut :: endings -> Cut (order, cut, endings)
  | _ -> failwith "an account was expected"

(* Halving the segments keeps the validator's work on each request logarithmic. *)
let rec tree segments low high =
  if high - low = 1 then
    let _, source, by_era = segments.(low) in
    Segment (source, List.rev by_era)
  else
    let middle = (low + high) / 2 in
    let first, _, _ = segments.(middle) in
    Split (first, tree segments low middle, tree segments middle high)

let read path =
  let step (levels, segments) words =
    match (words, segments) with
    | "flushed" :: words, _ -> (map number words, segments)
    | [ "from"; first; source ], _ -> (levels, (number first, number source, []) :: segments)
    | kind :: words, (first, source, by_era) :: earlier ->
        (levels, (first, source, account kind words :: by_era) :: earlier)
    | _ -> failwith "a segment was expected"
  in
  let levels, segments = fold_lines path step ([], []) in
  if segments = [] then failwith "a segment was expected";
  let segments = Array.of_list (List.rev segments) in
  { levels; blocks_of = tree segments 0 (Array.length segments) }

let witness path =
  let step operations = function
    | [ block; invoked ] -> (number block, number invoked) :: operations
    | _ -> failwith "a block and an instant were expected"
  in
  fold_lines path step []
