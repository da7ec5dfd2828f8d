(* Files of words and numbers, line by line. *)
open Proved

let fold_lines path step start =
  let file = open_in_bin path in
  let rec go state =
    match input_line file with
    | line -> go (step state (String.split_on_char ' ' line))
    | exception End_of_file -> state
  in
  Fun.protect ~finally:(fun () -> close_in file) (fun () -> go start)

let map f items = List.rev (List.rev_map f items)

let rec positive n =
  if n = 1 then XH else if n land 1 = 1 then XI (positive (n lsr 1)) else XO (positive (n lsr 1))

let of_int n = if n = 0 then N0 else Npos (positive n)

(* Block numbers outgrow OCaml's integers, so they are taken nine digits at a time. *)
let rec number word =
  let length = String.length word in
  if length = 0 || not (String.for_all (fun c -> '0' <= c && c <= '9') word) then
    failwith "a number was expected"
  else if length <= 9 then of_int (int_of_string word)
  else
    let high = number (String.sub word 0 (length - 9)) in
    N.add (N.mul high (of_int 1_000_000_000)) (number (String.sub word (length - 9) 9))

let optional = function "-" -> None | word -> Some (number word)
