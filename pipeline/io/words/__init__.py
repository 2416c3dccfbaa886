"""What a word is: tokens, languages, stems and stop words."""
