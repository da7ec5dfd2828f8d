(* A history, as durcut/harness/_certify/events.py writes it. This file is trusted. *)
open Proved
open Words

let content word = match optional word with None -> Wildcard | Some value -> Value value

let data = function
  | [ "same"; word ] -> Same (content word)
  | "each" :: words -> Each (map content words)
  | _ -> failwith "data was expected"

let event = function
  | [ "read"; id; first; count ] -> Invoke (number id, ReadRequest (number first, number count))
  | "write" :: id :: first :: count :: fua :: preflush :: words ->
      let fua = bool_of_string fua and preflush = bool_of_string preflush in
      Invoke (number id, WriteRequest (number first, number count, data words, fua, preflush))
  | [ "flush"; id ] -> Invoke (number id, FlushRequest)
  | "ok" :: id :: words -> Respond (number id, data words)
  | [ "fail"; id ] -> Failed (number id)
  | [ "crash" ] -> Crash
  | _ -> failwith "an event was expected"

let read path =
  let step (initial, events) = function
    | [ "initial"; word ] -> (optional word, events)
    | words -> (initial, event words :: events)
  in
  let initial, events = fold_lines path step (None, []) in
  { initial; events = List.rev events }
