got=$(psql -d ci -Atc "select has_schema_privilege('reader', 'app', 'usage'), 'a'::citext" 2>&1); echo "$got"; [[ $got == 't|a' ]]
