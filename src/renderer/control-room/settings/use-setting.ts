import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { useDesktop } from '../bridge.ts';

/** A setting that shows the user's choice at once, and goes back to what is stored if it could not be saved. */
export function useSetting<Value>(stored: Value, save: (value: Value) => Promise<void>) {
  const { refetch } = useDesktop('getDesktop');
  const saving = useMutation({ mutationFn: (value: Value) => save(value).then(() => refetch()) });
  const [chosen, setChosen] = useState<{ value: Value }>();
  const set = (value: Value) => {
    setChosen({ value });
    saving.mutate(value, { onSettled: () => setChosen(undefined) });
  };
  return { value: chosen ? chosen.value : stored, set, error: saving.error };
}
