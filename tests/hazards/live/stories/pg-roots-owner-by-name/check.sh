got=$(psql -Atc "select datdba::regrole, (select count(*) from pg_roles where rolname = 'old') from pg_database where datname = 'shop'"); echo "$got"; [[ $got == 'new|0' ]]
